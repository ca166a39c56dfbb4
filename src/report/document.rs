//! Puts the page's files and the run's data into one HTML document.
//!
//! All data is deflated JSON in Base64, so nothing that a user wrote ever meets the HTML parser.

use std::collections::BTreeMap;
use std::io::{BufWriter, IntoInnerError};

use base64::display::Base64Display;
use base64::prelude::{BASE64_STANDARD, Engine};
use flate2::Compression;
use flate2::write::ZlibEncoder;
use serde::Serialize;
use serde_json::json;

use crate::error::Result;
use crate::output_file::OutputFile;

macro_rules! page_files {
    ($($name:literal),+ $(,)?) => { &[$(($name, include_str!(concat!("page/", $name)))),+] };
}

const HTML: &str = include_str!("page/index.html");
/// Where the styles, data and scripts go.
const MARKER: &str = "<!-- embedded -->";
const STYLES: &[(&str, &str)] = page_files!["theme.css", "layout.css", "parts.css"];
const SCRIPTS: &[(&str, &str)] = page_files![
    "camera.js",
    "cell-panel.js",
    "chart.js",
    "charts.js",
    "data.js",
    "dom.js",
    "draw-cells.js",
    "draw-view.js",
    "findings.js",
    "findings-clients.js",
    "findings-server.js",
    "format.js",
    "header.js",
    "inspector.js",
    "legend.js",
    "main.js",
    "map.js",
    "map-input.js",
    "paint.js",
    "player.js",
    "reshapes.js",
    "rows.js",
    "split-panel.js",
    "store.js",
    "witness-panel.js",
    "world-panel.js",
];

pub(super) fn pack(value: &impl Serialize) -> Vec<u8> {
    // Higher levels take several times as long on columns of numbers, to save a few percent.
    let mut writer = BufWriter::new(ZlibEncoder::new(Vec::new(), Compression::new(3)));
    serde_json::to_writer(&mut writer, value).expect("plain data can be written to memory");
    let encoder = writer.into_inner().map_err(IntoInnerError::into_error);
    encoder.and_then(ZlibEncoder::finish).expect("memory takes any write")
}

pub(super) fn write<'a>(
    file: &mut OutputFile,
    overview: &[u8],
    snapshots: impl Iterator<Item = &'a [u8]>,
) -> Result<()> {
    let (before, after) = HTML.split_once(MARKER).expect("index.html has the marker");
    file.write_text(before)?;
    for (_, style) in STYLES {
        file.write_text(format_args!("<style>\n{style}</style>\n"))?;
    }
    file.write_text(format_args!("<script type=\"importmap\">{}</script>\n", import_map()))?;
    write_data(file, "overview", overview)?;
    for snapshot in snapshots {
        write_data(file, "snapshot", snapshot)?;
    }
    file.write_text(after)
}

fn write_data(file: &mut OutputFile, kind: &str, packed: &[u8]) -> Result<()> {
    let text = Base64Display::new(packed, &BASE64_STANDARD);
    file.write_text(format_args!("<script type=\"text/plain\" data-{kind}>{text}</script>\n"))
}

/// Lets the scripts import each other as `report/NAME`, with no bundler and no network.
fn import_map() -> serde_json::Value {
    let entry = |(name, source): &(&str, &str)| {
        let url = format!("data:text/javascript;base64,{}", BASE64_STANDARD.encode(source));
        (format!("report/{name}"), url)
    };
    json!({ "imports": SCRIPTS.iter().map(entry).collect::<BTreeMap<_, _>>() })
}
