//! The SQL index. A test that takes a [`Backend`] runs against SQLite and against PostgreSQL.

/// Makes two tests of each function that takes a [`Backend`].
macro_rules! on_both_backends {
    ($($test:ident),* $(,)?) => {
        mod sqlite {
            $(#[test] fn $test() {
                if crate::support::has_tools(&["sqlite3", "git"]) { super::$test(&crate::index::Backend::Sqlite) }
            })*
        }
        mod postgres {
            $(#[test] fn $test() {
                if let Some(backend) = crate::index::Backend::postgres() { super::$test(&backend) }
            })*
        }
    };
}

mod branches;
mod by_hand;
mod connections;
mod queries;
mod server;
mod storage;
mod syncing;
mod upgrade;

use std::ops::Deref;

use serde_json::Value;

use crate::support::{Outcome, Scratch, data};

const OVERLAY: &str = "metadata-overlay.yaml";
const GIT: &str = "git -c user.name=ann -c user.email=ann@example.com -c commit.gpgsign=false";

enum Backend {
    /// Each checkout has its own file.
    Sqlite,
    /// The URL of a new database, which all checkouts share.
    Postgres(String),
}

impl Backend {
    fn postgres() -> Option<Self> {
        server::shared().map(|server| Self::Postgres(server.new_database()))
    }

    /// A copy of the test fleet, not yet rendered.
    fn fleet(&self) -> Checkout<'_> {
        self.checkout(Scratch::copy_of("testdata/index/fleet"))
    }

    fn checkout(&self, scratch: Scratch) -> Checkout<'_> {
        Checkout { backend: self, scratch }
    }
}

struct Checkout<'b> {
    backend: &'b Backend,
    scratch: Scratch,
}

impl Deref for Checkout<'_> {
    type Target = Scratch;

    fn deref(&self) -> &Scratch {
        &self.scratch
    }
}

/// As one word of a shell command.
fn quoted(text: &str) -> String {
    format!("'{}'", text.replace('\'', r"'\''"))
}

impl Checkout<'_> {
    fn kweave(&self, arguments: &str) -> Outcome {
        match self.backend {
            Backend::Sqlite => self.run(&format!("kweave {arguments}")),
            Backend::Postgres(url) => self.run(&format!("KWEAVE_DB='{url}' kweave {arguments}")),
        }
    }

    /// Runs SQL with the database's own client.
    fn client(&self, sql: &str) -> Outcome {
        match self.backend {
            Backend::Sqlite => self.pipe("sqlite3 -bail .kweave/index.db", sql),
            Backend::Postgres(url) => self.run(&format!("psql -XqAt '{url}' -c {}", quoted(sql))),
        }
    }

    /// The IDs that a query lists, with spaces between them.
    #[track_caller]
    fn ids(&self, query: &str) -> String {
        self.kweave(&format!("query {query} -o name")).success().lines().collect::<Vec<_>>().join(" ")
    }

    #[track_caller]
    fn json(&self, query: &str) -> Value {
        serde_json::from_str(&self.kweave(&format!("query {query} -o json")).success()).unwrap()
    }

    /// Every column of the out-of-band rows.
    fn out_of_band(&self) -> String {
        self.client("SELECT * FROM metadata WHERE origin = 'overlay' ORDER BY id, key, fleet").success()
    }

    fn overlay(&self) -> Value {
        data(&self.read(OVERLAY)).remove(0)["packages"].take()
    }

    /// Waits until kweave trusts the files' timestamps, so that a query records their fingerprint.
    fn settle(&self) {
        std::thread::sleep(std::time::Duration::from_millis(120));
        self.ids("sites");
    }
}
