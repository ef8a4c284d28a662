//! The encodings in which editors and shells save text. Output keeps its input's.

use std::io::{self, Write};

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
    /// The text without its byte-order mark, and how it was encoded.
    pub fn decode(mut bytes: Vec<u8>) -> Result<(String, Self)> {
        match bytes[..] {
            [0xff, 0xfe, 0, 0, ..] | [0, 0, 0xfe, 0xff, ..] => {
                Err(Error::new("the text is UTF-32; save it as UTF-8"))
            }
            [0xff, 0xfe, ..] => Ok((utf16(&bytes[2..], u16::from_le_bytes)?, Self::Utf16Little)),
            [0xfe, 0xff, ..] => Ok((utf16(&bytes[2..], u16::from_be_bytes)?, Self::Utf16Big)),
            [0, 1..=0xff, 0, ..] | [1..=0xff, 0, _, 0, ..] => {
                Err(Error::new("the text looks like UTF-16 without a byte-order mark; save it as UTF-8"))
            }
            [0xef, 0xbb, 0xbf, ..] => {
                bytes.drain(..3);
                Ok((utf8(bytes)?, Self::Utf8WithMark))
            }
            _ => Ok((utf8(bytes)?, Self::Utf8)),
        }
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
    let text =
        char::decode_utf16(pairs.iter().copied().map(unit)).collect::<std::result::Result<String, _>>();
    text.ok()
        .filter(|_| odd_byte.is_empty())
        .ok_or_else(|| Error::new("the UTF-16 text is damaged or cut off"))
}
