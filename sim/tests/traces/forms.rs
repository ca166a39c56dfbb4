//! Every way of saving one small trace gives the same ticks.

use crate::{read, story, warnings};

const HEADER: &str = "time,id,x,y\n";
const ROWS: &str = "0,1,1.5,2\n0,2,-3.25,4\n1,1,5,6.5\n";
const STORY: &str = "+1@1.5,2 +2@-3.25,4 | -2 1@5,6.5";

fn clean() -> String {
    format!("{HEADER}{ROWS}")
}

#[track_caller]
fn same(bytes: impl AsRef<[u8]>, flags: &str) {
    let shown = String::from_utf8_lossy(bytes.as_ref()).into_owned();
    let trace = read(bytes, flags).unwrap_or_else(|error| panic!("{error}\n{shown}"));
    assert_eq!((story(&trace).as_str(), warnings(&trace)), (STORY, vec![]), "{shown}");
}

#[test]
fn every_separator_line_end_quoting_and_encoding_together() {
    let separators = [",", ", ", " , ", ";", "; ", "\t", " \t ", "\t\t", " ", "    ", "|"];
    for (separator, quote) in separators.into_iter().flat_map(|s| [(s, ""), (s, "\"")]) {
        let marks =
            if separator.contains(',') && quote.is_empty() { &["."][..] } else { &[".", ","] };
        for (mark, end) in marks.iter().flat_map(|m| ["\n", "\r\n", "\r", "\r\r\n"].map(|e| (m, e)))
        {
            let cell = |cell: &str| format!("{quote}{}{quote}", cell.replace('.', mark));
            let line = |line: &str| line.split(',').map(cell).collect::<Vec<_>>().join(separator);
            for (text, flags) in [(clean(), ""), (ROWS.to_owned(), "--columns 1,2,3,4")] {
                let text = text.lines().map(line).collect::<Vec<_>>().join(end);
                let marked = format!("\u{feff}{text}{end}");
                same(&text, flags);
                same(&marked, flags);
                same(marked.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>(), flags);
                same(marked.encode_utf16().flat_map(u16::to_be_bytes).collect::<Vec<_>>(), flags);
            }
        }
    }
}

#[test]
fn titles_comments_and_empty_rows_are_passed_over() {
    let titles =
        ["Run 3, day 2\n\n", "sep=,\n", "Exported,2024-03-15\nBy,\"Q, A\"\n,,,\n", "# a \"note\n"];
    for title in titles {
        same(format!("{title}{}", clean()), "");
        same(format!("{title}{}", clean()), "--columns 1,2,3,4");
        same(format!("{title}{ROWS}"), "--columns 1,2,3,4");
    }
    same(clean().replace('\n', "\n\n  \n,,,\n\"\", ,\n# 7,7,7,7\n  # note\n"), "");
    same(clean().replace(',', " ").replace('\n', " # a note\n"), "");
    same(format!("x and y by player and frame\n{}", clean().replace(',', " ")), "");
    same("# note\n".repeat(5000) + &clean(), "");
}

#[test]
fn the_header_is_found_by_its_usual_names_in_any_case() {
    let headers = [
        "FRAME,Entity,X,Y",
        "fr,player,x/cm,y/cm",
        "Tick,ID,x,z",
        "timestamp ,Player_ID ,X (m) ,Y [m] ",
        "t,agent,pos_x,pos_y",
        "#time,id,x,y",
        "# time id x (m) y (m)",
        "## Fields: time, id, x, y",
        "# x and y by player and by frame\n# time\tid\tx\ty\n# 2024",
    ];
    for header in headers {
        same(format!("{header}\n{ROWS}"), "");
    }
}

#[test]
fn columns_are_taken_by_name_or_number_wherever_they_are() {
    let text = "north,Note,who,when,east,z\n2,a,1,0,1.5,9\n4,b,2,0,-3.25,9\n6.5,c,1,1,5,9\n";
    for columns in ["when,who,east,north", "WHEN,3,East,1", "4,3,5,1"] {
        same(text, &format!("--columns {columns}"));
    }
    let trace = read("x,z,y,id,frame\n1,2,3,4,5", "").unwrap();
    assert_eq!(trace.column_names(), &["frame", "id", "x", "y"]);
    assert_eq!(story(&trace), "+4@1,3");
}

#[test]
fn extra_columns_may_hold_anything() {
    let notes: [&[u8]; 7] = [
        b"",
        b"\"a, \"\"b\"\"; c\"",
        b"\"two\r\n# lines\"",
        b"5\" disk",
        b"caf\xe9",
        b"a\tb",
        b"a, b",
    ];
    for note in notes {
        let rows = ROWS.lines().flat_map(|row| [row.as_bytes(), b",", note, b"\n"].concat());
        same(b"time,id,x,y,note\n".iter().copied().chain(rows).collect::<Vec<_>>(), "");
    }
    same(format!("{HEADER}{}", ROWS.replace('\n', ",\n")), "");
    same("0 1 1.5 2 Ann Lee\n0 2 -3.25 4\n1 1 5 6.5 Bo\n", "--columns 1,2,3,4");
}

#[test]
fn rows_may_come_in_any_order_and_files_may_be_joined() {
    same("time,id,x,y\n1,1,5,6.5\n0,2,-3.25,4\n0,1,1.5,2", "");
    same("0,1,1.5,2\n0,2,-3.25,4\n1,1,5,6.5\ntime,id,x,y", "");
    same("time,id,x,y\n0,1,1.5,2\n\u{feff}time,id,x,y\n0,2,-3.25,4\n1,1,5,6.5", "");
}

#[test]
fn numbers_may_be_spelled_in_any_way() {
    same("time,id,x,y\n-0,1.0,15e-1,+2.\n0.0,2e+00,\u{2212}3.25,4\n1E0,0.1e1,5.000,.65e1", "");
    same("time;id;x;y\n0;1,0;1,500;2\n0;2;-3,250;4\n1;1;5;6,500", "");
}

#[test]
fn times_may_be_dates_that_start_with_the_year() {
    let spellings = [
        ["2024-03-15T10:00:00Z", "2024-03-15T15:30:00+05:30", "2024-03-15T05:00:01-0500"],
        ["2024-03-15 10:00:00", "2024-03-15T10:00", "2024-03-15 10:00:00.000000001"],
        ["2024-02-29", "2024-02-29", "2024-03-01"],
        ["10:00:00", "10:00:00.0", "10:00:00.5"],
        ["9:59:59", "09:59:59", "10:00:00"],
        ["2023/11/05 09:00:00", "2023/11/5 9:00", "2023/12/04 08:00:00"],
        ["2023.11.05 09:00:00", "2023-11-5 9:00", "2023.12.04"],
        ["2023-07-01T12:00[Asia/Tokyo]", "2023-07-01T03:00Z", "2023-07-01T00:00[America/Lima]"],
    ];
    for ([a, b, c], separator) in spellings.into_iter().flat_map(|s| [(s, ","), (s, " ")]) {
        same(
            format!("{HEADER}{a},1,1.5,2\n{b},2,-3.25,4\n{c},1,5,6.5").replace(',', separator),
            "--tick-rate 1",
        );
    }
}

#[test]
fn ids_keep_every_digit_and_their_text() {
    let ids = [
        ("76561198000000001", "76561198000000001"),
        ("76561198000000002.0", "76561198000000002"),
        (
            "1234567890123456789012345678901234567890123",
            "1234567890123456789012345678901234567890123",
        ),
        ("1.000000000000000000e+02", "100"),
        ("-0.0", "0"),
        ("-7.0", "-7"),
        ("007", "007"),
        ("1.10", "1.10"),
        ("12e999", "12e999"),
        ("3451e3", "3451e3"),
        ("1E0", "1E0"),
        ("1e+05", "100000"),
        ("NaN", "NaN"),
        ("\" Lee, \"\"Ann\"\" \"", "Lee, \"Ann\""),
        ("Zoe\u{308}", "Zoë"),
    ];
    for (written, id) in ids {
        let trace = read(format!("{HEADER}0,{written},0,0"), "").unwrap();
        assert_eq!(trace.id(0), Some(id));
    }
}

#[test]
fn a_quoted_line_break_may_be_in_the_first_row_or_the_header() {
    let rows = "0,1,1.5,2,\"two\n\n# lines\"\n0,2,-3.25,4,b\n1,1,5,6.5,c";
    same(rows, "--columns 1,2,3,4");
    same("\"a\nb\",0,1,1.5,2\nc,0,2,-3.25,4\nd,1,1,5,6.5", "--columns 2,3,4,5");
    same(format!("time,id,x,y,\"long\nnote\"\n{rows}"), "");
    same(format!("\"A title\nof two lines\"\n{rows}"), "--columns 1,2,3,4");
}

#[test]
fn a_spreadsheets_error_does_not_start_a_comment() {
    same("team,time,id,x,y\n#N/A,0,1,1.5,2\nred,0,2,-3.25,4\n#REF!,1,1,5,6.5", "");
    same("#N/A,0,1,1.5,2\n#N/A,0,2,-3.25,4\n\"#red\",1,1,5,6.5", "--columns 2,3,4,5");
}

#[test]
fn a_file_without_ids_can_be_one_entity() {
    for columns in ["t,-,x,y", "1,-,2,3"] {
        let trace = read("t,x,y\n0,1,2\n1,3,4\n2,5,6", &format!("--columns {columns}")).unwrap();
        assert_eq!((story(&trace).as_str(), warnings(&trace)), ("+1@1,2 | 1@3,4 | 1@5,6", vec![]));
    }
}
