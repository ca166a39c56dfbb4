//! The samples in the README and in `docs/`, as tests.
//!
//! They are here because a published crate cannot include files from outside its own folder.

macro_rules! pages {
    ($($name:ident: $path:literal),* $(,)?) => {
        $(
            #[cfg(doctest)]
            #[doc = include_str!(concat!("../../", $path))]
            mod $name {}
        )*

        #[cfg(test)]
        const PAGES: &[&str] = &[$($path),*];
    };
}

pages! {
    readme: "README.md",
    cluster: "docs/cluster.md",
    embedding: "docs/embedding.md",
    handoff: "docs/handoff.md",
    interest: "docs/interest.md",
    partitioning: "docs/partitioning.md",
    streaming: "docs/streaming.md",
    tutorial: "docs/tutorial.md",
}

#[test]
fn every_page_with_a_rust_sample_is_listed() {
    use std::fs;
    use std::path::Path;

    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
    for folder in [".", "docs"] {
        for file in fs::read_dir(root.join(folder)).unwrap() {
            let path = file.unwrap().path();
            let has_sample = path.extension().is_some_and(|extension| extension == "md")
                && fs::read_to_string(&path).unwrap().contains("```rust");
            let is_listed = PAGES.iter().any(|page| root.join(page) == path);
            // The plugin's own workspace tests its page.
            let is_listed = is_listed || path.ends_with("docs/bevy.md");
            assert!(is_listed || !has_sample, "add {} to `pages!`", path.display());
        }
    }
}

#[test]
fn the_sample_scenario_is_a_valid_file() {
    let page = include_str!("../../docs/scenarios.md");
    let sample = page.split("```toml").nth(1).unwrap().split("```").next().unwrap();
    assert_eq!(worldcell_sim::Scenario::read(sample.as_bytes()).unwrap().entities(), 25_000);
}
