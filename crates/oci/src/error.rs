//! What went wrong, and trying again where that may help.

use std::time::Duration;

/// It never holds a credential, or any text that a server sent.
#[derive(Clone, Debug, PartialEq)]
pub struct Error {
    message: String,
    /// Whether the same work may well succeed at once, as after a dropped connection.
    is_passing: bool,
}

pub type Result<T> = std::result::Result<T, Error>;

impl Error {
    pub(crate) fn new(message: impl Into<String>) -> Self {
        Self { message: message.into(), is_passing: false }
    }

    pub(crate) fn passing(message: String) -> Self {
        Self { message, is_passing: true }
    }

    /// The error that a reader of this crate has failed with, if `error` is one.
    pub(crate) fn inside(error: &std::io::Error) -> Option<Self> {
        error.get_ref()?.downcast_ref().cloned()
    }
}

impl std::fmt::Display for Error {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Error {}

/// Does `work` again after a passing fault, up to three times in all.
pub fn persistently<T>(work: impl Fn() -> Result<T>) -> Result<T> {
    for pause in [100, 1000] {
        match work() {
            Err(error) if error.is_passing => std::thread::sleep(Duration::from_millis(pause)),
            outcome => return outcome,
        }
    }
    work()
}
