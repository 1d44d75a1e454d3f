//! A line of an adapter's output, as the harness reads it.

#![no_main]
// These two files are taken out of the runner, which uses the rest of them.
#![allow(dead_code)]

#[path = "../../runner/src/adapter/fault.rs"]
mod fault;
#[path = "../../runner/src/adapter/reply.rs"]
mod reply;

/// Those files use this limit only in the text of a message.
const MAX_LINE_BYTES: usize = 0;

/// Stands in for the runner's module, which would bring in all its code for starting processes.
mod process {
    pub fn excerpt(line: &[u8]) -> String {
        String::from_utf8_lossy(line).chars().take(200).collect()
    }
}

libfuzzer_sys::fuzz_target!(|line: &[u8]| {
    match reply::Reply::parse(line) {
        Ok(reply) => {
            let written: serde_json::Value = serde_json::from_slice(line).unwrap();
            assert_eq!(written["id"].as_f64(), Some(reply.id as f64));
        }
        Err(fault) => assert!(fault.to_string().len() < 4096),
    }
});
