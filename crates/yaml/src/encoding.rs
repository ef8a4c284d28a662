//! The encodings in which editors and shells save text. Output keeps its input's.

use std::io::{self, Write};

use encoding_rs::{UTF_16BE, UTF_16LE};

use super::{Error, Result};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Encoding {
    #[default]
    Utf8,
    Utf8WithMark,
    Utf16Little,
    Utf16Big,
}

impl Encoding {
    /// The text without its byte-order mark, and how it was encoded. Text without a mark is UTF-8.
    ///
    /// `encoding_rs` only reads the mark. Its decoder would bring the tables of every other encoding
    /// along, which the functions' images have no room for.
    pub fn decode(mut bytes: Vec<u8>) -> Result<(String, Self)> {
        let (text, encoding) = match encoding_rs::Encoding::for_bom(&bytes) {
            None => (utf8(bytes)?, Self::Utf8),
            Some((marked, length)) if marked == UTF_16LE => {
                (utf16(&bytes[length..], u16::from_le_bytes)?, Self::Utf16Little)
            }
            Some((marked, length)) if marked == UTF_16BE => {
                (utf16(&bytes[length..], u16::from_be_bytes)?, Self::Utf16Big)
            }
            Some((_, length)) => {
                bytes.drain(..length);
                (utf8(bytes)?, Self::Utf8WithMark)
            }
        };
        // Such text is often valid UTF-8, and a search or a pattern would silently find nothing in it.
        if text.chars().take(2).any(|character| character == '\0') {
            return Err(Error::new(
                "the text is UTF-32, or UTF-16 without a byte-order mark; save it as UTF-8",
            ));
        }
        Ok((text, encoding))
    }

    pub(super) fn write_mark(self, out: &mut dyn Write) -> io::Result<()> {
        if self == Self::Utf8 { Ok(()) } else { self.write(out, "\u{feff}") }
    }

    pub(super) fn write(self, out: &mut dyn Write, text: &str) -> io::Result<()> {
        let encoded = |unit: fn(u16) -> [u8; 2]| text.encode_utf16().flat_map(unit).collect::<Vec<_>>();
        match self {
            Self::Utf8 | Self::Utf8WithMark => out.write_all(text.as_bytes()),
            Self::Utf16Little => out.write_all(&encoded(u16::to_le_bytes)),
            Self::Utf16Big => out.write_all(&encoded(u16::to_be_bytes)),
        }
    }
}

fn utf8(bytes: Vec<u8>) -> Result<String> {
    String::from_utf8(bytes).map_err(|error| {
        let (valid, rest) = error.as_bytes().split_at(error.utf8_error().valid_up_to());
        Error::new(format!("the byte {:#04x} is not valid UTF-8; save the text as UTF-8", rest[0]))
            .on_line(1 + memchr::memchr_iter(b'\n', valid).count())
    })
}

fn utf16(bytes: &[u8], unit: fn([u8; 2]) -> u16) -> Result<String> {
    let (pairs, odd_byte) = bytes.as_chunks();
    let units: Vec<u16> = pairs.iter().copied().map(unit).collect();
    match String::from_utf16(&units) {
        Ok(text) if odd_byte.is_empty() => Ok(text),
        _ => Err(Error::new("the UTF-16 text is damaged or cut off; save it as UTF-8")),
    }
}
