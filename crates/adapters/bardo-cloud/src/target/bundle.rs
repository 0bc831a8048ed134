//! A Golem's settings and strategy as one piece of text, which any provider can carry.

use std::collections::BTreeMap;
use std::io::Read;

use base64::prelude::{BASE64_STANDARD, Engine};
use flate2::Compression;
use flate2::read::{GzDecoder, GzEncoder};
use serde::{Deserialize, Serialize};

use crate::CloudError;

const VERSION: u32 = 1;
const MAX_UNPACKED: u64 = 32 << 20;

/// Files, and settings to lay over the strategy. It holds no secret.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Bundle {
    version: u32,
    /// Each file's text, by its name.
    pub files: BTreeMap<String, String>,
    /// Keys and values.
    pub set: Vec<(String, String)>,
}

impl Default for Bundle {
    fn default() -> Self {
        Self { version: VERSION, files: BTreeMap::new(), set: Vec::new() }
    }
}

impl Bundle {
    /// The variable that holds one, or `@` and the name of a file that does.
    pub const VARIABLE: &str = "BARDO_BUNDLE";

    /// It as compressed JSON, in base64.
    pub fn pack(&self) -> String {
        let (json, mut packed) = (serde_json::to_vec(self).expect("it is JSON"), Vec::new());
        GzEncoder::new(&json[..], Compression::best())
            .read_to_end(&mut packed)
            .expect("memory takes any bytes");
        BASE64_STANDARD.encode(packed)
    }

    /// Reads one back.
    pub fn unpack(text: &str) -> Result<Self, CloudError> {
        let read = |bytes: Vec<u8>| {
            serde_json::from_reader(std::io::BufReader::new(GzDecoder::new(&bytes[..]).take(MAX_UNPACKED)))
                .ok()
        };
        match BASE64_STANDARD.decode(text.trim()).ok().and_then(read) {
            Some(bundle @ Self { version: VERSION, .. }) => Ok(bundle),
            _ => Err(CloudError::Failed(
                "its bundle is damaged, or needs a newer `golem`; run `bardo upgrade`".into(),
            )),
        }
    }
}
