//! A connector's definition: reading it, linting it, and finding the probe's input.

#![no_main]

use hubspec_cases::lint;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Some(definition) = lint::definition("input", bytes).definition else {
        return;
    };
    for schema in [definition.input_schema, definition.output_schema] {
        assert!(
            schema
                .smallest()
                .is_none_or(|value| schema.validate(&value).is_ok())
        );
    }
});
