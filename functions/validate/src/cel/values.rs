//! A resource's data as CEL values. Their lists and maps are shared, since CEL copies each item that
//! a loop visits, and a field can be one whose value only the cluster knows.

use std::any::Any;
use std::sync::Arc;

use cel::ExecutionError;
use cel::common::traits::{self, Adder, Container, Indexer, Iterable, Sizer, Zeroer};
use cel::common::types::{
    CelBool, CelBytes, CelDouble, CelInt, CelList, CelNull, CelOptional, CelString, Kind, LIST_TYPE,
    MAP_TYPE, Type,
};
use cel::common::value::{CowVal, StaticVal, Val};
use serde_json::Value;

use super::library::ENVIRONMENT;
use super::{Failure, cost};

pub type Datum = Box<dyn Val>;
pub type Field = Result<Datum, Failure>;

pub fn text(text: &str) -> Datum {
    Box::new(CelString::from(text.to_owned()))
}

pub fn number(number: f64) -> Datum {
    Box::new(CelDouble::from(number))
}

/// Data without a schema.
pub fn plain(json: &Value) -> Datum {
    match json {
        Value::Null => Box::new(CelNull),
        Value::Bool(value) => Box::new(CelBool::from(*value)),
        Value::Number(value) => {
            let float = value.as_f64().unwrap_or_default();
            // `1.0` reaches the server as `1`.
            let whole =
                value.as_i64().or((float.fract() == 0.0 && float.abs() < 9e18).then_some(float as i64));
            whole.map_or_else(|| number(float), |whole| Box::new(CelInt::from(whole)))
        }
        Value::String(value) => text(value),
        Value::Array(items) => Box::new(List::new(items.iter().map(plain).collect(), true)),
        Value::Object(fields) => Box::new(Map::of_keys(
            fields.iter().map(|(key, value)| (key.as_str(), Ok(plain(value)))).collect(),
        )),
    }
}

/// A string of a CRD's `format`, which for some formats has a type of its own.
pub fn converted(value: &str, format: &str) -> Field {
    use base64::Engine;
    let convert = |function, value: &str| {
        let arguments = vec![CowVal::Owned(text(value))];
        ENVIRONMENT.find_overload(function, &arguments)?(arguments).ok().map(CowVal::into_owned)
    };
    let datum = match format {
        "duration" => convert("duration", value),
        "date-time" => convert("timestamp", value),
        "date" => convert("timestamp", &format!("{value}T00:00:00Z")),
        "byte" => {
            let bytes = base64::prelude::BASE64_STANDARD.decode(value).ok();
            bytes.map(|bytes| Box::new(CelBytes::from(bytes)) as Datum)
        }
        _ => Some(text(value)),
    };
    datum.ok_or_else(|| Failure::unknown(format!("kweave cannot read one of its values as a {format}")))
}

#[derive(Clone, Debug)]
pub struct Map {
    /// Sorted by key.
    fields: Arc<[(CelString<'static>, Field)]>,
    /// Whether rules spell its keys as identifiers, with `__dash__` for `-` and so on.
    has_escaped_keys: bool,
}

impl Map {
    pub fn of_keys(mut fields: Vec<(&str, Field)>) -> Self {
        fields.sort_by_key(|(key, _)| *key);
        let fields = fields.into_iter().map(|(key, value)| (CelString::from(key.to_owned()), value));
        Self { fields: fields.collect(), has_escaped_keys: false }
    }

    /// An object of a CRD's `properties`.
    pub fn of_properties(fields: Vec<(&str, Field)>) -> Self {
        Self { has_escaped_keys: true, ..Self::of_keys(fields) }
    }

    pub fn fields(&self) -> impl Iterator<Item = (&str, &Field)> {
        self.fields.iter().map(|(key, value)| (key.inner(), value))
    }

    fn find(&self, key: &dyn Val) -> Option<&Field> {
        let key = key.downcast_ref::<CelString>()?.inner();
        let find = |key: &str| self.fields.binary_search_by_key(&key, |(key, _)| key.inner()).ok();
        let is_escaped = self.has_escaped_keys && key.contains("__");
        let place = if is_escaped { find(&unescaped(key)) } else { find(key) };
        Some(&self.fields[place?].1)
    }
}

fn unescaped(name: &str) -> String {
    let parts = name.split("__").enumerate().map(|(place, part)| match (place % 2, part) {
        (1, "dash") => "-",
        (1, "dot") => ".",
        (1, "slash") => "/",
        (1, "underscores") => "__",
        // Between underscores, this is a word that CEL reserves, as in `__namespace__`.
        _ => part,
    });
    parts.collect()
}

#[derive(Clone, Debug)]
pub struct List {
    items: Arc<CelList<'static>>,
    /// Lists whose `x-kubernetes-list-type` is `set` or `map` are equal in any order.
    is_ordered: bool,
}

impl List {
    pub fn new(items: Vec<Datum>, is_ordered: bool) -> Self {
        Self { items: Arc::new(items.into()), is_ordered }
    }

    pub fn items(&self) -> &[Datum] {
        &self.items
    }
}

/// The items of any list, or the keys of any map.
pub fn items<'b, 'v>(value: &'b (dyn Val + 'v)) -> impl Iterator<Item = &'b (dyn Val + 'v)> {
    let mut items = value.as_iterable().map(Iterable::iter);
    std::iter::from_fn(move || items.as_mut()?.next())
}

/// The crate's own lists and maps are only ever equal to each other.
pub fn are_equal(first: &dyn Val, second: &dyn Val) -> Result<bool, ExecutionError> {
    let kind = first.get_type().kind();
    if !matches!(kind, Kind::List | Kind::Map) {
        if let (Some(first), Some(second)) = (inside(first), inside(second)) {
            return are_equal(first, second);
        }
        cost::charge(1 + cost::weight(first).min(cost::weight(second)))?;
        return Ok(first.equals(second));
    }
    if second.get_type().kind() != kind || cost::length(first) != cost::length(second) {
        return Ok(false);
    }
    let is_ordered = first.downcast_ref::<List>().is_none_or(|list| list.is_ordered);
    for (ours, theirs) in items(first).zip(items(second)) {
        let is_same = match (first.as_indexer().zip(second.as_indexer()), kind) {
            (Some((left, right)), Kind::Map) => {
                contains(second, ours)? && are_equal(&*left.get(ours)?, &*right.get(ours)?)?
            }
            _ if is_ordered => are_equal(ours, theirs)?,
            _ => contains(first, theirs)?,
        };
        if !is_same {
            return Ok(false);
        }
    }
    Ok(true)
}

fn inside<'b, 'v>(optional: &'b (dyn Val + 'v)) -> Option<&'b (dyn Val + 'v)> {
    optional.downcast_ref::<CelOptional>()?.option()
}

/// CEL's `wanted in collection`.
pub fn contains(collection: &dyn Val, wanted: &dyn Val) -> Result<bool, ExecutionError> {
    if collection.get_type().kind() != Kind::List {
        let wrong =
            || Failure::Error(format!("`in` does not take a {}", collection.get_type().name())).raised();
        return collection.as_container().ok_or_else(wrong)?.contains(wanted);
    }
    for item in items(collection) {
        if are_equal(item, wanted)? {
            return Ok(true);
        }
    }
    Ok(false)
}

/// What a list and a map can both do.
macro_rules! collection {
    ($name:ident, $cel_type:ident $(, $more:item)?) => {
        impl StaticVal for $name {}

        impl Val for $name {
            $($more)?

            fn get_type(&self) -> &Type {
                &$cel_type
            }

            fn cel_type() -> &'static Type {
                &$cel_type
            }

            fn as_container(&self) -> Option<&dyn Container> {
                Some(self)
            }

            fn as_indexer<'b, 'v>(&'b self) -> Option<&'b (dyn Indexer + 'v)>
            where
                Self: 'v,
            {
                Some(self)
            }

            fn as_iterable<'b, 'v>(&'b self) -> Option<&'b (dyn Iterable + 'v)>
            where
                Self: 'v,
            {
                Some(self)
            }

            fn as_sizer(&self) -> Option<&dyn Sizer> {
                Some(self)
            }

            fn as_zeroer(&self) -> Option<&dyn Zeroer> {
                Some(self)
            }

            fn equals(&self, other: &dyn Val) -> bool {
                are_equal(self, other).unwrap_or(false)
            }

            fn clone_as_boxed<'v>(&self) -> Box<dyn Val + 'v> {
                Box::new(self.clone())
            }

            fn as_any(&self) -> Option<&dyn Any> {
                Some(self)
            }
        }

        impl Zeroer for $name {
            fn is_zero_value(&self) -> bool {
                cost::length(self) == 0
            }
        }
    };
}

collection!(Map, MAP_TYPE);
collection!(
    List,
    LIST_TYPE,
    fn as_adder<'b, 'v>(&'b self) -> Option<&'b (dyn Adder + 'v)>
    where
        Self: 'v,
    {
        Some(&*self.items)
    }
);

impl Container for Map {
    fn contains(&self, key: &dyn Val) -> Result<bool, ExecutionError> {
        Ok(self.find(key).is_some())
    }
}

impl Indexer for Map {
    fn get<'b, 'v>(&'b self, key: &dyn Val) -> Result<CowVal<'b, 'v>, ExecutionError>
    where
        Self: 'v,
    {
        match self.find(key) {
            Some(Ok(value)) => Ok(CowVal::Borrowed(value.as_ref())),
            Some(Err(failure)) => Err(failure.raised()),
            None => {
                let name = key.downcast_ref::<CelString>().map(CelString::inner).unwrap_or_default();
                Err(ExecutionError::NoSuchKey(Arc::new(name.into())))
            }
        }
    }

    fn steal<'v>(self: Box<Self>, key: &dyn Val) -> Result<Box<dyn Val + 'v>, ExecutionError>
    where
        Self: 'v,
    {
        self.get(key).map(CowVal::into_owned)
    }
}

struct Keys<'b>(std::slice::Iter<'b, (CelString<'static>, Field)>);

impl<'b, 'v> traits::Iterator<'b, 'v> for Keys<'b> {
    fn next(&mut self) -> Option<&'b (dyn Val + 'v)> {
        self.0.next().map(|(key, _)| key as &dyn Val)
    }
}

impl Iterable for Map {
    fn iter<'b, 'v>(&'b self) -> Box<dyn traits::Iterator<'b, 'v> + 'b>
    where
        Self: 'v,
    {
        Box::new(Keys(self.fields.iter()))
    }
}

impl Sizer for Map {
    fn size(&self) -> CelInt {
        (self.fields.len() as i64).into()
    }
}

impl Container for List {
    fn contains(&self, wanted: &dyn Val) -> Result<bool, ExecutionError> {
        contains(self, wanted)
    }
}

impl Indexer for List {
    fn get<'b, 'v>(&'b self, index: &dyn Val) -> Result<CowVal<'b, 'v>, ExecutionError>
    where
        Self: 'v,
    {
        Indexer::get(&*self.items, index)
    }

    fn steal<'v>(self: Box<Self>, index: &dyn Val) -> Result<Box<dyn Val + 'v>, ExecutionError>
    where
        Self: 'v,
    {
        self.get(index).map(CowVal::into_owned)
    }
}

impl Iterable for List {
    fn iter<'b, 'v>(&'b self) -> Box<dyn traits::Iterator<'b, 'v> + 'b>
    where
        Self: 'v,
    {
        Iterable::iter(&*self.items)
    }
}

impl Sizer for List {
    fn size(&self) -> CelInt {
        self.items.size()
    }
}
