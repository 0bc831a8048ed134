//! Server-sent events, however their bytes are split and their lines end.

use std::io::{BufReader, Bytes, Read, Take};

/// Far more than any answer that is asked for.
const MAX_BYTES: u64 = 16 << 20;

/// The data of each whole event. It ends where the stream does, for any reason.
pub(crate) struct Events<R> {
    bytes: Bytes<BufReader<Take<R>>>,
    follows_return: bool,
}

impl<R: Read> Events<R> {
    pub(crate) fn new(stream: R) -> Self {
        Self { bytes: BufReader::new(stream.take(MAX_BYTES)).bytes(), follows_return: false }
    }

    fn line(&mut self) -> Option<String> {
        let mut line = Vec::new();
        loop {
            let byte = self.bytes.next()?.ok()?;
            match (std::mem::replace(&mut self.follows_return, byte == b'\r'), byte) {
                (true, b'\n') => {}
                (_, b'\r' | b'\n') => {
                    return Some(String::from_utf8_lossy(&line).trim_start_matches('\u{feff}').into());
                }
                _ => line.push(byte),
            }
        }
    }
}

impl<R: Read> Iterator for Events<R> {
    type Item = String;

    fn next(&mut self) -> Option<String> {
        let mut data = Vec::new();
        loop {
            let line = self.line()?;
            if line.is_empty() && !data.is_empty() {
                return Some(data.join("\n"));
            }
            data.extend(
                line.strip_prefix("data:").map(|rest| rest.strip_prefix(' ').unwrap_or(rest).to_owned()),
            );
        }
    }
}
