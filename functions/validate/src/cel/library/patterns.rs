//! Regular expressions, and the named formats of `format.dns1123Label().validate(text)`.

use std::cell::RefCell;

use cel::common::types::{CelOptional, INT_TYPE, Kind, STRING_TYPE, Type};
use cel::common::value::{CowVal, Val};
use cel::{Env, ExecutionError};
use foldhash::HashMap;
use regex_lite::Regex;
use sdk::names::{is_dns_label, is_label_value};

use super::{
    Arguments, Declared, Hidden, Opaque, Outcome, boolean, global, integer_at, member, string, string_at,
    urls,
};
use crate::cel::{Failure, List, cost, text};
use crate::formats;
use crate::pattern::Pattern;

const MOST_PATTERNS_KEPT: usize = 500;
const FORMAT: Type = Type::simple_type(Kind::Opaque, "kubernetes.NamedFormat");

type Test = fn(&str) -> bool;

const FORMATS: [(&str, Test); 13] = [
    ("dns1123Label", is_dns_label),
    ("dns1123Subdomain", formats::is_subdomain),
    ("dns1035Label", is_dns1035_label),
    ("dns1123LabelPrefix", |text| is_dns_label(&completed(text))),
    ("dns1123SubdomainPrefix", |text| formats::is_subdomain(&completed(text))),
    ("dns1035LabelPrefix", |text| is_dns1035_label(&completed(text))),
    ("qualifiedName", formats::is_qualified_name),
    ("labelValue", is_label_value),
    ("uri", urls::is_url),
    ("uuid", formats::is_uuid),
    ("byte", formats::is_base64),
    ("date", formats::is_date),
    ("datetime", formats::is_time),
];

fn is_dns1035_label(text: &str) -> bool {
    is_dns_label(text) && text.starts_with(|first: char| first.is_ascii_lowercase())
}

/// A prefix may end with a dash.
fn completed(prefix: &str) -> String {
    prefix.strip_suffix('-').filter(|rest| !rest.is_empty()).map_or(prefix.into(), |rest| format!("{rest}a"))
}

/// A place in `FORMATS`.
#[derive(Clone, Debug, PartialEq)]
struct Format(usize);

impl Hidden for Format {
    fn cel_type() -> &'static Type {
        static TYPE: Type = FORMAT;
        &TYPE
    }
}

pub fn declare(env: &mut Env) -> Declared {
    global(env, "matches", [STRING_TYPE, STRING_TYPE], matches)?;
    member(env, "matches", [STRING_TYPE, STRING_TYPE], matches)?;
    member(env, "find", [STRING_TYPE, STRING_TYPE], |args| {
        string(search(&args, |regex, subject| regex.find(subject).map_or("", |found| found.as_str()))?)
    })?;
    member(env, "findAll", [STRING_TYPE, STRING_TYPE], find_all)?;
    member(env, "findAll", [STRING_TYPE, STRING_TYPE, INT_TYPE], find_all)?;

    for (place, (name, _)) in FORMATS.iter().enumerate() {
        let name = format!("format.{name}");
        env.add_overload_with(&name, &name, Vec::new(), move |_| Format(place).into_outcome())?;
    }
    global(env, "format.named", [STRING_TYPE], |args| {
        let place = FORMATS.iter().position(|(name, _)| *name == string_at(&args, 0));
        optional(place.map(|place| Box::new(Opaque(Format(place))) as _))
    })?;
    member(env, "validate", [FORMAT, STRING_TYPE], |args| {
        let (name, holds) = FORMATS[Format::at(&args, 0).0];
        let faults = || Box::new(List::new(vec![text(&format!("must be a valid {name}"))], true)) as _;
        optional((!holds(string_at(&args, 1))).then(faults))
    })
}

fn optional<'b, 'v>(value: Option<Box<dyn Val + 'v>>) -> Outcome<'b, 'v> {
    Ok(CowVal::owned(value.map_or_else(CelOptional::none, CelOptional::of)))
}

fn matches<'b, 'v>(args: Arguments<'b, 'v>) -> Outcome<'b, 'v> {
    boolean(search(&args, Regex::is_match)?)
}

fn find_all<'b, 'v>(args: Arguments<'b, 'v>) -> Outcome<'b, 'v> {
    let most = integer_at(&args, 2).and_then(|most| most.try_into().ok()).unwrap_or(usize::MAX);
    let found = search(&args, |regex, subject| {
        regex.find_iter(subject).take(most).map(|found| text(found.as_str())).collect()
    })?;
    Ok(CowVal::owned(List::new(found, true)))
}

/// Does `work` with the pattern, which is the second argument, and the subject, which is the first.
fn search<'a, T>(args: &'a Arguments, work: impl FnOnce(&Regex, &'a str) -> T) -> Result<T, ExecutionError> {
    thread_local! {
        static KEPT: RefCell<HashMap<String, Pattern>> = RefCell::default();
    }
    let (subject, pattern) = (string_at(args, 0), string_at(args, 1));
    cost::charge((subject.len() + 1).saturating_mul(pattern.len()).saturating_mul(2))?;
    KEPT.with_borrow_mut(|kept| {
        if !kept.contains_key(pattern) {
            if kept.len() == MOST_PATTERNS_KEPT {
                kept.clear();
            }
            kept.insert(pattern.into(), Pattern::new(pattern));
        }
        let unknown = || Failure::unknown("kweave cannot apply one of its regular expressions").raised();
        Ok(work(kept[pattern].regex_for(subject).ok_or_else(unknown)?, subject))
    })
}
