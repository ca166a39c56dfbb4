//! `--report`, as far as it can be checked without a browser. `tests/report` has the rest.

use crate::support::{Folder, dancers};

#[test]
fn a_report_changes_nothing_about_the_run() {
    let folder = Folder::with_trace(&dancers());
    let line = "replay trace.csv --cells 3 --chunk-size 20 --loss 0.1";
    let digest = folder.summary(&format!("{line} --report page.html"))["digest"].clone();
    assert_eq!(digest, folder.summary(line)["digest"]);
    let page = folder.read("page.html");
    assert!(page.starts_with("<!DOCTYPE html>") && page.ends_with("</html>\n"));
    assert_eq!(page.matches("data-snapshot>").count(), 60);
}

#[test]
fn no_text_of_the_user_s_reaches_the_markup() {
    let folder = Folder::new();
    folder.write("a&amp;b.csv", "time,id,x,y\n0,</script><marquee>,0,0\n0,b,1,1");
    folder.text("replay a&amp;b.csv --radius 9 --report page.html");
    let page = folder.read("page.html");
    assert!(!page.contains("<marquee>") && !page.contains("a&amp;b"));
}
