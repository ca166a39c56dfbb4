//! Reshaping in the command, as release 0.2 offers it.

use serde_json::json;

use crate::run::{Run, assert_holds};

#[test]
fn a_road_is_reshaped_unless_that_is_turned_off() {
    let line = "simulate road --cells 4 --entities 800 --witnesses 0 --ticks 2";
    let run = Run::of(line);
    assert_holds(&run.summary, json!({"reshapes": 1}));
    let reshape = &run.events_of("cells")[0]["reshape"];
    let rect = [-4000, -4000, 4000, 4000];
    let wanted =
        json!({"split": 0, "rect": rect, "cells": 4, "held_by": null, "constrained_by": null});
    assert_holds(reshape, wanted);
    for key in ["ghosts_before", "ghosts_after", "handoffs", "extra_handoffs"] {
        assert!(reshape[key].is_number(), "{key}");
    }
    assert!(reshape["explanation"].is_string());
    assert_holds(&Run::of(&format!("{line} --no-reshape")).summary, json!({"reshapes": 0}));
}
