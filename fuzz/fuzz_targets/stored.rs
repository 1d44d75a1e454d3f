//! A saved report or baseline: reading it, and whatever is then done with it.

#![no_main]

use std::io::sink;

use hubspec_reports::{Baseline, Format, Report};

libfuzzer_sys::fuzz_target!(|text: &str| {
    if let Ok(baseline) = Baseline::from_json(text) {
        baseline.write(&mut sink()).unwrap();
    }
    let Ok(report) = Report::from_json(text) else {
        return;
    };
    let terminal = [false, true].map(|verbose| Format::Terminal { verbose });
    let files = [
        Format::Json,
        Format::Junit,
        Format::Html,
        Format::Markdown,
        Format::Badge,
        Format::Sarif,
    ];
    for format in terminal.into_iter().chain(files) {
        report.render(format, &mut sink()).unwrap();
    }
    _ = Report::merge(vec![report]);
});
