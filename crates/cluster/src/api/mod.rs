//! Talking to API servers: whom to ask, how, and where an object is.

mod client;
mod connection;
mod discovery;
mod kubeconfig;

use std::fmt;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

pub use self::connection::{Connection, Watch};
pub use self::discovery::Kind;
pub use self::kubeconfig::{Access, Contexts};

/// Why a request has no answer. Each text is a clause that can follow the name of what was asked for.
#[derive(Clone, Debug)]
pub enum Fault {
    /// The user may not read this, but may be allowed other things.
    Forbidden(String),
    /// The cluster does not accept the user, or there are no credentials to try.
    Unauthorized(String),
    /// No connection could be made, or it broke.
    Disconnected(String),
    /// The cluster is silent, busy or failing, which may pass.
    Unavailable(String),
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let (Self::Forbidden(text)
        | Self::Unauthorized(text)
        | Self::Disconnected(text)
        | Self::Unavailable(text)) = self;
        f.write_str(text)
    }
}

/// A text as one segment of a URL's path, or as one value in its query.
pub fn escaped(text: &str) -> impl fmt::Display {
    const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_');
    utf8_percent_encode(text, RESERVED)
}
