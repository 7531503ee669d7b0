//! JSON: an array of objects, one object from keys to values, or an object a line.

use anyhow::{Context, Result, bail};
use serde_json::value::RawValue;
use unasked_core::vault::delimited::{self, same_name};

use super::origin::Origin;
use super::records::Table;
use super::row::Cell;
use super::survey::{List, Names, Object, Survey};
use crate::import::json::{Fields, Item, Scanner, invalid, text_of};
use crate::import::lines::Lines;
use crate::import::source::Source;
use crate::import::text::Text;

/// The objects on the first lines of a sample, up to the first line that is not one whole object.
fn leading_objects(sample: &str) -> Vec<Fields<'_>> {
    let filled = delimited::lines(sample).filter(|line| !line.trim().is_empty());
    filled.map_while(|line| serde_json::from_str(line).ok()).collect()
}

fn is_named_json_lines(source: &Source) -> bool {
    source.has_extension(&["jsonl", "ndjson"])
}

pub(super) fn is_json(source: &Source, sample: &str) -> bool {
    let mut marks = sample.chars().filter(|c| !c.is_whitespace());
    match (marks.next(), marks.next()) {
        (None, _) => false,
        _ if source.has_extension(&["json"]) || is_named_json_lines(source) => true,
        _ if source.has_extension(&["csv", "tsv"]) => false,
        (Some('{'), Some('"' | '}')) | (Some('['), Some('{' | '[' | '"' | ']')) => true,
        _ => false,
    }
}

/// Whether a JSON file has an object on each line. A single such line may be a whole document, so
/// then the file's name decides.
pub(super) fn has_object_lines(source: &Source, sample: &str) -> bool {
    leading_objects(sample).len() >= if is_named_json_lines(source) { 1 } else { 2 }
}

pub(super) fn read_lines(
    source: &Source,
    mut lines: Lines,
    sample: &str,
    table: &mut Table,
) -> Result<()> {
    let file = table.add_file_name(lines.name());
    let mut names = Names::default();
    leading_objects(sample).iter().for_each(|fields| names.add_fields(fields));
    choose_columns(names, source, table)?;
    while let Some(line) = lines.next()? {
        let text = line.text(table.summary);
        if !text.trim().is_empty() {
            let fields = serde_json::from_str(&text);
            let fields =
                fields.map_err(|error| invalid(line.place.file, line.place.line, 1, error))?;
            add_row(&fields, Origin { file, line: line.place.line, item: 0 }, table)?;
        }
    }
    Ok(())
}

/// Reads a document in two passes. The first finds its shape and its columns, which any record
/// can change, and the second adds the records.
pub(super) fn read_document(source: &Source, text: Text, table: &mut Table) -> Result<()> {
    let file = table.add_file_name(text.name());
    let [first, second] = table.inputs.twice(source, text)?;
    let survey = Survey::of(&mut Scanner::new(source, first))?;
    let scanner = &mut Scanner::new(source, second);
    let mut reader = Document { source, file, items: 0, table };
    match survey {
        Survey::Object(object) if !is_named_json_lines(source) => {
            reader.read_object(object, scanner)
        }
        Survey::Object(Object { own_names: names, .. }) | Survey::Rows(names) => {
            reader.choose_columns(names)?;
            scanner.rows(|scanner| reader.read_row(scanner))
        }
    }
}

struct Document<'a, 't> {
    source: &'a Source,
    file: u32,
    /// How many records have been read.
    items: u64,
    table: &'a mut Table<'t>,
}

impl Document<'_, '_> {
    fn choose_columns(&mut self, names: Names) -> Result<()> {
        choose_columns(names, self.source, self.table)
    }

    fn next_item(&mut self, scanner: &mut Scanner) -> Result<(Box<RawValue>, Origin)> {
        let Item { value, line } = scanner.value(self.table.summary)?;
        self.items += 1;
        Ok((value, Origin { file: self.file, line, item: self.items }))
    }

    fn read_row(&mut self, scanner: &mut Scanner) -> Result<()> {
        let (row, origin) = self.next_item(scanner)?;
        let not_an_object = || {
            let place = self.table.describe(origin);
            format!("{place}: expected an object. For a list of keys, use `unasked build set`")
        };
        add_row(&Fields::of(&row).with_context(not_an_object)?, origin, self.table)
    }

    fn read_object(&mut self, mut object: Object, scanner: &mut Scanner) -> Result<()> {
        // APIs wrap their rows, as in {"count": 2, "data": [{…}, {…}]}.
        let only_list = object.lists.pop().filter(|_| object.lists.is_empty());
        match (&self.table.options.key, only_list) {
            (Some(_), Some(list)) => return self.read_wrapped_rows(list, scanner),
            (None, Some(list)) if self.table.gives_rows() => {
                return self.read_wrapped_rows(list, scanner);
            }
            (Some(_), None) => {
                self.choose_columns(object.own_names)?;
                return self.read_row(scanner);
            }
            (None, Some(list)) if list.rows >= object.members => {
                let advice = format!(
                    "{}: the list under {:?} was taken as one value. If it holds the records, \
                     pass --key",
                    self.source, list.name
                );
                self.table.summary.warnings.push(advice.clone());
                return self.read_map(object, scanner).context(advice);
            }
            _ => {}
        }
        self.read_map(object, scanner)
    }

    fn read_wrapped_rows(&mut self, list: List, scanner: &mut Scanner) -> Result<()> {
        self.choose_columns(list.columns)?;
        let mut members = 0..;
        scanner.members(|scanner| {
            scanner.name(self.table.summary)?;
            let is_list = members.next() == Some(list.member);
            match scanner.peek()? {
                _ if is_list => scanner.elements(|scanner| self.read_row(scanner)),
                Some(b'[') => scanner.elements(|it| it.value(self.table.summary).map(drop)),
                _ => scanner.value(self.table.summary).map(drop),
            }
        })
    }

    /// Each name is a key. Where every value is an object, their fields are the columns.
    fn read_map(&mut self, object: Object, scanner: &mut Scanner) -> Result<()> {
        if object.members == 0 {
            return Ok(());
        }
        let has_objects = object.value_names.is_some();
        let columns = object.value_names.unwrap_or_else(|| Names::only("value"));
        // The keys have no column of their own, so they get a name that no other column has.
        let mut key_names = (0..).map(|marks| format!("key{}", "*".repeat(marks)));
        let key = key_names.find(|name| !columns.contains(name));
        self.table.choose(&key.into_iter().chain(columns.list).collect::<Vec<_>>(), self.source)?;
        if has_objects && self.table.options.values.is_empty() {
            self.table.keep_objects_whole(self.source)?;
        }
        scanner.members(|scanner| {
            let key = scanner.name(self.table.summary)?;
            let (value, origin) = self.next_item(scanner)?;
            match has_objects.then(|| Fields::of(&value)).flatten() {
                Some(fields) => add_fields(&key, fields.0.iter(), origin, self.table),
                None => self.table.add(&key, [("value", Cell::Json(&value))].into_iter(), origin),
            }
        })
    }
}

fn choose_columns(names: Names, source: &Source, table: &mut Table) -> Result<()> {
    if !names.list.is_empty() {
        table.choose(&names.list, source)?;
    }
    Ok(())
}

fn add_row(fields: &Fields, origin: Origin, table: &mut Table) -> Result<()> {
    let key_name = table.columns.as_ref().map_or("", |columns| &columns.key);
    let at = fields.0.iter().position(|(name, _)| same_name(name, key_name));
    let key = match at.map(|at| fields.0[at].1) {
        Some(key)
            if key.get().starts_with(['{', '['])
                && table.gives_rows()
                && table.options.key.is_none() =>
        {
            "".into()
        }
        Some(key) if key.get().starts_with(['{', '[']) => {
            bail!("{}: the key is not text; --key chooses another field", table.describe(origin))
        }
        Some(key) if key.get() != "null" => text_of(key).with_context(|| table.describe(origin))?,
        _ => "".into(),
    };
    let left_out = at.filter(|_| table.options.values.is_empty() && !table.takes_whole_rows());
    let others = fields.0.iter().enumerate().filter(|(other, _)| Some(*other) != left_out);
    add_fields(&key, others.map(|(_, field)| field), origin, table)
}

/// Adds one record. It may lack fields that other records have.
fn add_fields<'a>(
    key: &str,
    fields: impl Iterator<Item = &'a (String, &'a RawValue)>,
    origin: Origin,
    table: &mut Table,
) -> Result<()> {
    let mut fields: Vec<(String, &RawValue)> = fields.cloned().collect();
    let Some(columns) = &table.columns else { return table.add("", [].into_iter(), origin) };
    if table.takes_whole_rows() {
        // The table picks the fields itself.
    } else if !table.options.values.is_empty() {
        let find = |column: &String| {
            let (_, value) = fields.iter().find(|(name, _)| same_name(name, column))?;
            Some((column.clone(), *value))
        };
        fields = columns.values.iter().filter_map(find).collect();
    } else if !columns.as_object {
        let is_known = |name| columns.values.iter().any(|column| same_name(column, name));
        if let Some((name, _)) = fields.iter().find(|(name, _)| !is_known(name)) {
            let place = table.describe(origin);
            bail!("{place}: the first objects have no {name:?}; name the fields with --value");
        }
    }
    table.add(key, fields.iter().map(|(name, value)| (name.as_str(), Cell::Json(value))), origin)
}
