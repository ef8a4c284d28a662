//! What a script can call: the built-in functions, and the modules that it may load.
//!
//! Each gives what its namesake in the catalog's function gives, to the byte. None reaches a file,
//! the network, the clock or the environment.

mod base64;
pub mod go;
mod json;
mod krmfn;
mod math;
mod re;
mod yaml;

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::num::NonZeroI32;

use anyhow::{anyhow, ensure};
use starlark::environment::{FrozenModule, Globals, GlobalsBuilder, LibraryExtension};
use starlark::eval::FileLoader;
use starlark::values::Value;
use starlark::values::none::NoneType;
use starlark::values::range::Range;
use starlark::values::tuple::UnpackTuple;
use starlark::{Error, ErrorKind, starlark_module};

use crate::dialect::TURNS;
use crate::limits::ADDED_BYTES;

/// Well below the length of [`TURNS`], so that no `while` loop runs out of turns.
pub const MOST_STEPS: usize = 2_000_000_000;
const NAMES: &str =
    "krmfn.star, encoding/base64.star, encoding/json.star, encoding/yaml.star, math.star and re.star";

thread_local! {
    static PRINTED: RefCell<String> = const { RefCell::new(String::new()) };
    static WARNINGS: RefCell<BTreeSet<&'static str>> = const { RefCell::new(BTreeSet::new()) };
}

pub fn take_printed() -> String {
    PRINTED.take()
}

fn warn(message: &'static str) {
    WARNINGS.with_borrow_mut(|warnings| warnings.insert(message));
}

/// Each once, however often the script has caused it.
pub fn take_warnings() -> Vec<String> {
    WARNINGS.take().into_iter().map(Into::into).collect()
}

pub fn globals() -> Globals {
    let mut globals = GlobalsBuilder::extended_by(&[LibraryExtension::SetType]).with(messages);
    globals.set(TURNS, Range::new(0, i32::MAX, NonZeroI32::new(1).expect("1 is not 0")));
    globals.build()
}

#[starlark_module]
fn messages(builder: &mut GlobalsBuilder) {
    fn print<'v>(
        #[starlark(args)] values: UnpackTuple<Value<'v>>,
        #[starlark(require = named, default = " ")] sep: &str,
    ) -> anyhow::Result<NoneType> {
        let line = joined(values, sep) + "\n";
        PRINTED.with_borrow_mut(|printed| {
            let fits = printed.len() + line.len() <= ADDED_BYTES.get();
            ensure!(fits, "the script prints too much: {}", ADDED_BYTES.exceeded());
            printed.push_str(&line);
            Ok(NoneType)
        })
    }

    fn fail<'v>(
        #[starlark(args)] values: UnpackTuple<Value<'v>>,
        #[starlark(require = named, default = " ")] sep: &str,
    ) -> starlark::Result<NoneType> {
        Err(Error::new_kind(ErrorKind::Fail(anyhow!(joined(values, sep)))))
    }
}

fn joined(values: UnpackTuple<Value>, separator: &str) -> String {
    values.items.iter().map(|value| value.to_str()).collect::<Vec<_>>().join(separator)
}

pub struct Loader {
    pub is_group_blind: bool,
}

impl FileLoader for Loader {
    fn load(&self, path: &str) -> starlark::Result<FrozenModule> {
        let (name, members): (_, fn(&mut GlobalsBuilder)) = match path {
            "krmfn.star" if self.is_group_blind => ("krmfn", krmfn::group_blind_members),
            "krmfn.star" => ("krmfn", krmfn::members),
            "encoding/base64.star" => ("base64", base64::members),
            "encoding/json.star" => ("json", json::members),
            "encoding/yaml.star" => ("yaml", yaml::members),
            "math.star" => ("math", math::members),
            "re.star" => return re::module(),
            _ => {
                return Err(anyhow!("kweave-starlark does not have the module {path}; it has {NAMES}").into());
            }
        };
        Ok(FrozenModule::from_globals(&GlobalsBuilder::new().with_namespace(name, members).build())?)
    }
}
