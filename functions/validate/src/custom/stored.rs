//! A custom resource as CEL sees it: with its defaults, and without the nulls that the server drops.

use serde_json::Value;

use super::Form;
use super::schema::{Demand, Schema, Type};
use crate::cel::{self, Datum, Field, List, Map};
use crate::{Options, stored};

/// A CRD's own rules see values in the types of its schema, such as durations. A policy sees plain data.
#[derive(Clone, Copy)]
struct View {
    options: Options,
    is_typed: bool,
}

pub fn resource(mut json: Value, form: Form, options: Options, is_for_policy: bool) -> Datum {
    let view = View { options, is_typed: !is_for_policy };
    let mut empty = serde_json::Map::new();
    let given = json.as_object_mut().unwrap_or(&mut empty);
    let metadata = given.remove("metadata").unwrap_or_default();
    let mut fields = view.fields(given, form.schema);
    fields.retain(|(name, _)| *name != "metadata" && !(form.drops_status && *name == "status"));
    fields.push(("metadata", stored::untyped(&metadata, options)));
    view.map(fields, form.schema)
}

impl View {
    fn value(self, json: &Value, schema: &Schema) -> Field {
        stored::must_be_known(json, self.options)?;
        Ok(match (json, &schema.items) {
            (Value::Object(given), _) => self.map(self.fields(given, schema), schema),
            (Value::Array(items), Some(item)) => {
                let items = items.iter().map(|json| match (json, &item.default) {
                    (Value::Null, Some((_, default))) if !item.is_nullable => self.value(default, item),
                    _ => self.value(json, item),
                });
                let is_keyed = schema.demands.iter().any(|demand| matches!(demand, Demand::Unique(_)));
                Box::new(List::new(items.collect::<Result<_, _>>()?, !(self.is_typed && is_keyed)))
            }
            (Value::Number(number), _) if self.is_typed && schema.kind == Type::Number => {
                cel::number(number.as_f64().unwrap_or_default())
            }
            (Value::String(text), _) if self.is_typed && schema.kind == Type::String => {
                let format = schema.demands.iter().find_map(|demand| match demand {
                    Demand::Format(format) => Some(format.as_str()),
                    _ => None,
                });
                cel::converted(text, format.unwrap_or_default())?
            }
            _ => cel::plain(json),
        })
    }

    fn fields<'j>(
        self,
        given: &'j serde_json::Map<String, Value>,
        schema: &'j Schema,
    ) -> Vec<(&'j str, Field)> {
        let stays = |name: &str, json: &Value| {
            !json.is_null() || schema.field(name).is_none_or(|field| field.is_nullable)
        };
        let mut fields = Vec::with_capacity(given.len());
        for (name, json) in given.iter().filter(|(name, json)| stays(name, json)) {
            match schema.field(name) {
                // To a rule, a property that is null is not there.
                Some(_) if json.is_null() && self.is_typed && schema.properties.contains_key(name) => {}
                Some(field) => fields.push((name.as_str(), self.value(json, field))),
                None => fields.push((name.as_str(), stored::untyped(json, self.options))),
            }
        }
        for (name, field) in &schema.properties {
            if let Some((_, default)) = &field.default
                && !given.get(name).is_some_and(|json| stays(name, json))
            {
                fields.push((name, self.value(default, field)));
            }
        }
        fields
    }

    fn map(self, fields: Vec<(&str, Field)>, schema: &Schema) -> Datum {
        let is_object = self.is_typed && !schema.properties.is_empty();
        Box::new(if is_object { Map::of_properties(fields) } else { Map::of_keys(fields) })
    }
}
