//! What cannot be read with certainty is refused, with the cause.

use std::io::{self, Read};

use worldcell_sim::{Columns, MAX_LINE_BYTES, Step, Trace, TraceError, TraceOptions};

use crate::{read, story, warnings};

#[track_caller]
fn refused(bytes: impl AsRef<[u8]>, flags: &str, expected: &str) {
    match read(bytes, flags) {
        Ok(trace) => panic!("read as {}", story(&trace)),
        Err(error) => assert!(error.to_string().contains(expected), "{error}"),
    }
}

#[test]
fn a_bad_row_is_named_by_line_and_column_or_skipped_and_counted() {
    let cases: [(&[u8], &str); 17] = [
        (b"#N/A,a,0,0", "column 1: the time value is \"#N/A\""),
        (b"1,#REF!,0,0", "column 2: the id value is \"#REF!\", not an id"),
        (b"2024/13/01,a,0,0", "column 1"),
        (b"1,a,abc,0", "column 3: the x value is \"abc\""),
        (b"1,a,0,NaN", "column 4: the y value is \"NaN\""),
        (b"1,a,inf,0", "column 3"),
        (b"1,a,2e7,0", "column 3: the x value is \"2e7\", not within"),
        (
            b"1,a,\"1,234.5\",0",
            "column 3: the x value is \"1,234.5\"; save numbers without thousands",
        ),
        (b"1,a,,0", "column 3: the x value is empty"),
        (b"1,,0,0", "column 2: the id value is empty"),
        (b"1,caf\xe9,0,0", "column 2"),
        (b"1,a,0", "column 4: the y value is missing"),
        (b"1,a,1,234.5,0", "column 5: the row has 5 cells where the header has 4"),
        (b"1,\"a,0,0", "column 2: a quote is never closed"),
        (b"1e30,a,0,0", "column 1"),
        (b"03/04/2024,a,0,0", "column 1"),
        (b"2024-03-15,a,0,0", "column 1: the time value is \"2024-03-15\", not a number like"),
    ];
    for (row, expected) in cases {
        let text = [b"time,id,x,y\r\r\n\r\n0,a,0,0\n", row, b"\n2,\"a\",2,2\n"].concat();
        refused(&text, "", &format!("line 4, {expected}"));
        let trace = read(&text, "--skip-bad-rows").unwrap();
        assert_eq!(story(&trace), "+a@0,0 | a@2,2");
        assert!(warnings(&trace)[0].starts_with("skipped 1 bad row, the first at line 4"));
    }
}

#[test]
fn a_bad_first_row_is_not_mistaken_for_a_title() {
    refused("0,a,oops,0\n1,a,1,1", "--columns 1,2,3,4", "line 1, column 3");
    refused("0,a,n/a,n/a\n1,a,1,1", "--columns 1,2,3,4", "line 1, column 3");
    refused("time,id,x,y\ns,,m,m\n1,a,1,1", "", "line 2, column 1");
    refused("0,a,0,0,\"open\n1,a,1,1,b", "--columns 1,2,3,4", "line 1, column 5: a quote");
}

#[test]
fn event_rows_of_another_width_do_not_become_entities() {
    let text = "Pos,7,0.1,1,1,0\nDoor,Hall,7,0.2,5\nPos,7,0.3,2,2,0";
    refused(text, "--columns 3,2,4,5", "line 2, column 6: the row has 5 cells");
    assert_eq!(story(&read(text, "--columns 3,2,4,5 --skip-bad-rows").unwrap()), "+7@1,1 | 7@2,2");
}

#[test]
fn cells_that_may_have_slid_are_refused() {
    refused("time id x y z\n0 a 1 2 3\n1 a 2 3", "", "line 3");
    refused("time id x y\nrow1 0 7 1 2", "", "line 2");
    refused("time,id,x,y\n0,7,1,5,2,5", "", "line 2");
    refused("time\tid\tx\ty\tz\n0\ta\t\t2\t3", "", "line 2, column 3");
}

#[test]
fn ambiguous_columns_show_the_flag() {
    refused("0,1,2,3\n1,1,2,3", "", "--columns 1,2,3,4");
    refused("# x, y, time and id are as usual\n0 1 2 3", "", "--columns");
    refused(
        "frame,time,id,x,y\n0,0,1,2,3",
        "",
        "\"frame\" (column 1), \"time\" (column 2); choose",
    );
    refused("time,id,x,x,y\n0,0,1,2,3", "", "--columns 1,2,?,5");
    refused("time;who;x;y\n0;1;2;3", "", "no column with a usual name for the id, only \"time\"");
    refused("time,id,x,y\n0,1,2,3", "--columns time,id,x,north", "no column named \"north\"");
    refused("time,id,x,y\n0,1,2,3", "--columns time,id,x,3", "column 3 twice");
    refused("0,1,2,3", "--columns 1,2,3,9", "line 1, column 9");
    refused("#time id x y\n0 1 2 3\n#id time x y\n1 0 2 3", "", "different orders");
}

#[test]
fn a_refusal_lists_every_candidate_and_guesses_none() {
    let text = "frame,id,time,entity,x,y\n0,9,0,a,1,1";
    refused(text, "", "the time could be any of \"frame\" (column 1), \"time\" (column 3)");
    refused(text, "", "the id could be any of \"id\" (column 2), \"entity\" (column 4)");
    refused(text, "", "--columns ?,?,5,6 ");

    let extras: String = (0..300).map(|n| format!("extra{n},")).collect();
    refused(format!("{extras}t,x,y,soldier\n{}0,1,1,a", "0,".repeat(300)), "", "\"soldier\"");
    refused("t,x,y\n0,1,1", "", "--columns 1,?,2,3 with ? filled in; if the file is one entity");
}

#[test]
fn a_height_or_facing_that_cannot_be_read_is_named() {
    let text = "t,id,x,y,z,yaw\n0,a,1,2,3,90\n1,a,1,2,NaN,";
    refused(text, "--height z", "line 3, column 5: the height value is \"NaN\"");
    refused(text, "--facing yaw", "line 3, column 6: the facing value is empty");
    refused(text, "--height up", "no column named \"up\"");
    refused(text, "--columns 1,2,3,4 --height 4", "column 4 twice, as the y and as the height");
}

#[test]
fn a_zoned_time_must_be_one_moment() {
    let row = |time: &str| format!("time,id,x,y\n{time},a,0,0");
    refused(row("2023-11-05T01:30[America/New_York]"), "", "the clocks changed");
    refused(row("2023-03-12T02:30[America/New_York]"), "", "the clocks changed");
    refused(row("2023-03-12T02:30[Mars/Olympus]"), "", "not in a known time zone");
    assert!(read(row("2023-11-05T01:30-04:00[America/New_York]"), "").is_ok());
}

#[test]
fn a_mark_that_may_group_thousands_is_refused() {
    refused("time\tid\tx\ty\n0\ta\t1,234\t5", "", "line 2, column 3: \"1,234\" is ambiguous");
    refused("time;id;x;y\n0;a;1,234;5.5", "", "\"1,234\" is ambiguous");
    refused("time;id;x;y\n0;a;1.234;5,5", "", "\"1.234\" is ambiguous");
}

#[test]
fn dates_with_and_without_an_offset_do_not_mix() {
    refused("time,id,x,y\n2024-03-15T10:00Z,a,0,0\n2024-03-15T10:01,a,0,0", "", "UTC offset");
}

#[test]
fn files_without_rows_or_without_text_are_refused() {
    for text in ["", "\n\n", "# note", "time,id,x,y\n"] {
        refused(text, "", "no rows");
    }
    refused("room,time,id,x,y\n#hall,0,a,1,1", "", "quote a first cell that starts with #");
    refused("#hall,0,a,1,1", "--columns 2,3,4,5", "quote a first cell that starts with #");
    refused("time,id,x,y\n0,a,b,c", "--skip-bad-rows", "no row can be read");
    refused(b"PK\x03\x04\x14\x00", "", "workbook");
    refused(Vec::from_iter(1..=255), "", "binary");
    refused(b"\x1f\x8b\x08\x00", "", "gzip");
    refused(b"t\0i\0m\0e\0,\0", "", "UTF-16 without");
}

#[test]
fn malformed_options_are_refused() {
    for columns in ["", "1,2,3", "1,2,3,4,5", "0,1,2,3", "1,1,2,3", "a,,b,c", "1,2,3,99999999999"] {
        assert!(columns.parse::<Columns>().is_err(), "{columns}");
    }
    for step in ["", "0", "-1", "NaN", "inf", "1e30", "1,5"] {
        assert!(step.parse::<Step>().is_err(), "{step}");
    }
}

#[test]
fn a_tiny_step_is_refused_and_the_limit_itself_costs_no_memory() {
    let text = "time,id,x,y\n0,a,0,0\n99.999999,a,1,1";
    assert_eq!(read(text, "--step 1e-6").unwrap().ticks(), 100_000_000);
    for step in ["0.99e-6", "1e-18", "1e-300"] {
        refused(text, &format!("--step {step}"), "larger --step");
    }
}

#[test]
fn a_line_of_a_gigabyte_is_refused_after_its_first_megabyte() {
    let mut line = io::repeat(b'7').take(1 << 30);
    let input = b"time,id,x,y\n".chain(&mut line);
    let result = Trace::read(input, &TraceOptions::new().skip_bad_rows(true));
    assert!(matches!(result, Err(TraceError::LineTooLong(2))));
    assert!((1 << 30) - line.limit() < 2 * MAX_LINE_BYTES as u64);
}
