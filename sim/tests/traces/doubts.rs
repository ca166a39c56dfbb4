//! A trace that can be read, but may not mean what was read, gives a warning. Its near twin that
//! leaves no such doubt gives none.

use worldcell::Rect;

use crate::{read, warnings};

#[track_caller]
fn warns(text: &str, flags: &str, expected: &str) {
    let warnings = warnings(&read(text, flags).unwrap());
    assert!(matches!(&warnings[..], [only] if only.contains(expected)), "{warnings:?}");
}

#[track_caller]
fn is_silent(text: &str, flags: &str) {
    assert_eq!(warnings(&read(text, flags).unwrap()), [""; 0]);
}

fn table(header: &str, rows: u16, row: impl Fn(f32) -> String) -> String {
    (0..rows).fold(header.to_owned(), |text, n| text + "\n" + &row(n.into()))
}

#[test]
fn ids_that_number_the_rows() {
    let text =
        table("id,unit,tick,x,y", 9, |n| format!("{n},u{},{},{n},0", n % 3., (n / 3.).floor()));
    warns(&text, "", "every id has one row, so nothing moves; if column \"id\"");
    is_silent(&text, "--columns tick,unit,x,y");
    is_silent(&table("id,tick,x,y", 9, |n| format!("{n},0,{n},0")), "");
}

#[test]
fn positions_in_degrees() {
    let rows = "\n0,a,-3.7,40.4\n1,a,2.2,41.4";
    for names in ["Longitude,Latitude", "gps_lng,gps_lat", "startLon,startLat", "x (deg),y (deg)"] {
        warns(&format!("t,id,{names}{rows}"), "--columns 1,2,3,4", "degrees");
    }
    is_silent(&format!("t,id,along,lateral{rows}"), "--columns t,id,along,lateral");
    warns(
        &table("t,id,x,y", 30, |n| format!("{n},a,{},{}", 13.4 + n / 1e3, 52.5 + n / 1e3)),
        "",
        "degrees",
    );
    is_silent(&table("t,id,x,y", 30, |n| format!("{n},a,{0},{0}", n / 1e3)), "");
}

#[test]
fn times_that_imply_another_tick_rate() {
    let dated = table("time,id,x,y", 5, |n| format!("2031-05-06T07:08:{:02}Z,a,{n},0", n * 4.));
    warns(
        &dated,
        "",
        "ticks are 4 s long, but figures in seconds assume 10 Hz; give --tick-rate 0.25",
    );
    warns(&dated, "--step 0.5", "give --tick-rate 2");
    is_silent(&dated, "--step 0.1");
    is_silent(&dated, "--tick-rate 10");

    let every = |name: &str, gap: f32| {
        table(&format!("{name},id,x,y"), 5, |n| format!("{},a,{n},0", n * gap))
    };
    warns(&every("time_ms", 40.), "", "give --tick-rate 25");
    warns(&every("Time (s)", 86400.), "", "give a --step and a --tick-rate");
    is_silent(&every("time_ms", 100.), "");
    is_silent(&every("time", 40.), "");
    warns(&(every("seconds", 1.) + "\n60,a,0,0"), "", "12 s long on average, and uneven");
}

#[test]
fn a_y_that_is_the_height() {
    let text =
        table("t,id,pos_x,pos_y,pos_z", 9, |n| format!("{n},a,{},{},{}", n * 9., n % 2., n * 7.));
    warns(&text, "", "\"pos_y\" hardly varies (by 1) while \"pos_z\"");
    warns(&text, "--columns 1,2,3,4", "hardly varies");
    for flags in ["--columns t,id,pos_x,pos_z", "--height pos_y", "--height pos_z"] {
        is_silent(&text, flags);
    }
    is_silent(&table("t,id,x,y,z", 9, |n| format!("{n},a,{n},{n},{}", n % 2.)), "");
}

#[test]
fn facings_in_radians() {
    let turning = |by: f32| table("t,id,x,y,yaw", 9, |n| format!("{n},a,0,0,{}", n * by));
    warns(&turning(0.7), "--facing yaw", "radians");
    is_silent(&turning(40.1), "--facing yaw");
    is_silent(&turning(0.0), "--facing yaw");
}

#[test]
fn stray_rows_stay_out_of_the_usual_extent() {
    let walk = table("t,id,x,y", 60, |n| format!("{n},a,{},{}", 5000. + n, 7000. - n / 2.));
    let usual = Rect::new(5000.0, 6970.5, 5059.0, 7000.0);
    let placeholders = table("", 25, |n| format!("{n},b,0,0"));
    for (strays, count) in
        [("\n3,b,5010,-80000", 1), ("\n3,b,-9e5,7000\n4,b,9e5,7000", 2), (&placeholders, 25)]
    {
        let text = format!("{walk}{strays}");
        warns(&text, "", &format!("found {count} row"));
        warns(&text, "", "the first on line 62");
        let trace = read(text, "").unwrap();
        assert_eq!(trace.usual_extent(), usual);
        assert_ne!(trace.extent(), usual);
    }

    // A second town is no stray, and nor is the walk of one who mostly rests.
    is_silent(&(walk + &table("", 9, |n| format!("{n},b,{n},0"))), "");
    is_silent(&table("t,id,x,y", 2000, |n| format!("{n},a,{},0", (n - 1990.).max(0.))), "");
}

#[test]
fn a_comment_with_the_shape_of_a_row() {
    let expected = |line: u32| {
        format!("left out 1 row starting with #, as comments, the first on line {line}")
    };
    warns("room,t,id,x,y\nhall,0,a,1,1\n#den,1,a,2,2", "", &expected(3));
    warns("room t id x y\nhall 0 a 1 1\n#den 1 a 2 2", "", &expected(3));
    warns("#den,0,a,1,1\nhall,1,a,2,2", "--columns 2,3,4,5", &expected(1));
    warns("t,id,x,y\n0,a,1,1\n#######,a,2,2", "", &expected(3));
    is_silent("t,id,x,y\n0,a,1,1\n# 1,a,2,2\n#one, two, three, four\n#fps 30", "");
}
