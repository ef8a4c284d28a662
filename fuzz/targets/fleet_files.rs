#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| kweave::fuzzing::fleet_files(input));
