//! A captured request, as `hubspec diagnose` reads it.

#![no_main]

// The parser alone, which spares building the whole command with instrumentation.
#[path = "../../harness/src/commands/diagnose/capture.rs"]
pub mod capture;

libfuzzer_sys::fuzz_target!(|text: &str| {
    if let Ok(captured) = capture::parse(text) {
        assert!(
            captured
                .bodies
                .iter()
                .flatten()
                .all(|body| body.len() <= 2 * text.len())
        );
    }
});
