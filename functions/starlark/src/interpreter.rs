//! Runs a script in this process, and gives the items that it leaves.

use std::collections::HashMap;

use starlark::environment::Module;
use starlark::eval::Evaluator;
use starlark::syntax::AstModule;
use starlark::values::dict::{AllocDict, DictRef};
use starlark::values::list::{AllocList, ListRef};
use starlark::values::structs::AllocStruct;
use starlark::values::{Heap, Value};
use starlark::{Error, ErrorKind};
use yaml::{Document, Node};

use crate::data::{self, Data, Reader};
use crate::dialect::{DIALECT, Translation};
use crate::limits::{ADDED_BYTES, CALL_DEPTH, MEMORY, STEPS};
use crate::modules::{self, Loader};
use crate::worker::{Item, Job, Outcome};
use crate::writer::Writer;

const FILE_NAME: &str = "script";
/// An error may quote any value, however large.
const LONGEST_MESSAGE: usize = 4000;

pub fn run(job: &Job) -> Outcome {
    let items = Module::with_temp_heap(|module| run_in(&module, job)).map_err(|message| {
        match message.char_indices().nth(LONGEST_MESSAGE) {
            Some((end, _)) => format!("{}…", &message[..end]),
            None => message,
        }
    });
    Outcome { printed: modules::take_printed(), warnings: modules::take_warnings(), items }
}

fn run_in<'v>(module: &Module<'v>, job: &Job) -> Result<Vec<Item>, String> {
    let parse = |text: &String| data::parse(text).map_err(|error| error.to_string());
    let config = parse(&job.script.config)?;
    let documents = job.items.iter().map(parse).collect::<Result<Vec<_>, _>>()?;

    let heap = module.heap();
    let mut reader = Reader::of_resources(heap);
    let mut read =
        |document| reader.value(Document::root(document)).map_err(|error| unreadable(document, error));
    let items = documents.iter().map(&mut read).collect::<Result<Vec<_>, _>>()?;
    let list = resource_list(heap, &items, read(&config)?);
    let environment = heap.alloc(AllocDict::EMPTY);
    module.set("ctx", heap.alloc(AllocStruct([("resource_list", list), ("environment", environment)])));

    // The garbage collector moves values. It keeps this list of them up to date.
    let (values, nodes): (Vec<_>, Vec<_>) = reader.collections.into_iter().unzip();
    module.set_extra_value(heap.alloc(AllocList([list].into_iter().chain(items).chain(values))));

    evaluate(module, job)?;

    let tracked = module.extra_value().and_then(ListRef::from_value).map(ListRef::content);
    let (list, tracked) = tracked.and_then(<[_]>::split_first).ok_or("the interpreter lost the resources")?;
    let (items, values) = tracked.split_at(documents.len());
    let collections = values.iter().map(|value| value.identity()).zip(nodes).collect();
    let bytes_left = ADDED_BYTES.get() + job.items.iter().map(String::len).sum::<usize>();
    write_items(*list, items, &documents, Writer { collections, bytes_left })
}

fn resource_list<'v>(heap: Heap<'v>, items: &[Value<'v>], config: Value<'v>) -> Value<'v> {
    heap.alloc(AllocDict([
        ("apiVersion", heap.alloc("config.kubernetes.io/v1")),
        ("kind", heap.alloc("ResourceList")),
        ("items", heap.alloc(AllocList(items.iter().copied()))),
        ("functionConfig", config),
    ]))
}

/// The line is that of a copy, so it is left out.
fn unreadable(document: &Document, error: yaml::Error) -> String {
    let yaml::ErrorDetail { message, field, .. } = error.into_detail();
    format!("{}: {field}: {message}", name_of(document.root()))
}

fn name_of(resource: Node) -> String {
    let text = |keys: &[&str]| resource.text_at(keys).ok().flatten().unwrap_or_default();
    format!("{} {}", text(&["kind"]), text(&["metadata", "name"]))
}

fn evaluate(module: &Module, job: &Job) -> Result<(), String> {
    let translation = Translation::of(&job.script.source)?;
    let loader = Loader { is_group_blind: job.script.is_group_blind };
    let mut evaluator = Evaluator::new(module);
    evaluator.set_loader(&loader);
    set_limits(&mut evaluator).map_err(|error| error.to_string())?;
    let outcome = AstModule::parse(FILE_NAME, translation.source.clone(), &DIALECT)
        .and_then(|program| evaluator.eval_module(program, &modules::globals()));
    let Err(error) = outcome else { return Ok(()) };

    let cause = cause_of(&error);
    let calls = error.call_stack().frames.iter().rev().filter_map(|frame| frame.location.as_ref());
    Err(match error.span().into_iter().chain(calls).find(|span| span.filename() == FILE_NAME) {
        Some(span) => {
            let line = translation.original_line(span.resolve_span().begin.line) + 1;
            format!("line {line} of the script: {cause}")
        }
        None => cause,
    })
}

fn set_limits(evaluator: &mut Evaluator) -> anyhow::Result<()> {
    evaluator.set_max_tick_count(STEPS.get().clamp(1, modules::MOST_STEPS) as u64)?;
    evaluator.set_max_callstack_size(CALL_DEPTH.get().max(1))?;
    // For systems that do not hold a process to its limit on memory.
    evaluator.set_max_heap_size((MEMORY.get() << 20).max(1) + 2 * evaluator.heap().allocated_bytes())
}

/// The crate tells its limits apart only in words.
fn cause_of(error: &Error) -> String {
    let text = error.without_diagnostic().to_string();
    match error.kind() {
        ErrorKind::Fail(message) => format!("fail: {message}"),
        ErrorKind::Other(_) if text.starts_with("Execution duration limit") => {
            format!("the script takes too many steps: {}", STEPS.exceeded())
        }
        ErrorKind::Other(_) if text.starts_with("Heap memory limit") => {
            format!("the script needs too much memory: {}", MEMORY.exceeded())
        }
        ErrorKind::StackOverflow(_) => format!("the script recurses too deeply: {}", CALL_DEPTH.exceeded()),
        _ => text,
    }
}

fn write_items<'v, 'a>(
    list: Value<'v>,
    given: &[Value<'v>],
    documents: &'a [Document],
    mut writer: Writer<'v, 'a>,
) -> Result<Vec<Item>, String> {
    let items = DictRef::from_value(list).and_then(|list| list.get_str("items"));
    let Some(Ok(Data::List(items))) = items.map(|items| Data::of(items, 0)) else {
        return Err("after the script, ctx.resource_list[\"items\"] is not a list".into());
    };
    let origins: HashMap<_, _> = given.iter().map(|item| item.identity()).zip(0..).collect();
    let by_name: HashMap<_, _> = given.iter().map(|&item| describe(item)).zip(0_usize..).collect();
    let mut written = Vec::new();
    for (place, item) in items.into_iter().enumerate() {
        let origin = origins.get(&item.identity()).copied();
        let model = origin.or_else(|| by_name.get(&describe(item)).copied());
        let value = writer.value(item, model.map(|model| documents[model].root()), 0);
        let document = value.and_then(|value| Document::new(&value));
        let document = document
            .map_err(|error| format!("after the script, items[{place}]{}: {error}", describe(item)))?;
        written.push(Item { origin, yaml: document.text().into() });
    }
    Ok(written)
}

/// Such as " (Deployment web)"; empty for a value that has no kind and name.
fn describe(item: Value) -> String {
    fn field<'v>(value: Value<'v>, key: &str) -> Option<Value<'v>> {
        DictRef::from_value(value)?.get_str(key)
    }
    let kind = field(item, "kind").and_then(Value::unpack_str);
    let name = field(item, "metadata").and_then(|metadata| field(metadata, "name")?.unpack_str());
    kind.zip(name).map(|(kind, name)| format!(" ({kind} {name})")).unwrap_or_default()
}
