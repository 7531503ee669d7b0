//! JSON exports: Bitwarden's `items`, and Proton Pass's `vaults` of them.

use serde_json::Value;

use super::{Account, Export, encrypted, invalid};
use crate::Result;

const NAME: &[&str] = &["/name", "/title", "/data/metadata/name"];
const URL: &[&str] = &["/login/uris/0/uri", "/data/content/urls/0", "/url"];
const USERNAME: &[&str] =
    &["/login/username", "/data/content/itemUsername", "/data/content/itemEmail", "/username"];
const PASSWORD: &[&str] = &["/login/password", "/data/content/password", "/password"];

pub(super) fn read(text: &str, export: &mut Export) -> Result<()> {
    // The parser's own message could quote the file.
    let root: Value = serde_json::from_str(text).map_err(|error| {
        invalid(format!("line {}, column {}: this is not valid JSON", error.line(), error.column()))
    })?;
    if root["encrypted"] == true {
        return Err(encrypted());
    }
    let lists = match root["vaults"].as_object() {
        Some(vaults) => vaults.values().map(|vault| vault["items"].as_array()).collect(),
        None => root["items"].as_array().or(root.as_array()).map(|items| vec![items]),
    };
    let lists = lists.ok_or_else(|| invalid("this is not a password export: it has no items"))?;
    for (line, item) in (1..).zip(lists.into_iter().flatten()) {
        let label = |paths| match first_filled(item, paths) {
            Some(Value::String(text)) => text.trim().to_owned(),
            other => other.map(Value::to_string).unwrap_or_default(),
        };
        let account =
            Account { name: label(NAME), url: label(URL), username: label(USERNAME), line };
        match first_filled(item, PASSWORD).map(Value::as_str) {
            Some(None) => return Err(invalid(format!("item {line}: the password is not text"))),
            password => export.add(account, password.flatten().unwrap_or_default()),
        }
    }
    // Any other list would pass for a vault with nothing breached.
    if root.is_array() && export.entries.is_empty() {
        return Err(invalid("this is not a password export: no item has a password"));
    }
    Ok(())
}

fn first_filled<'a>(item: &'a Value, paths: &[&str]) -> Option<&'a Value> {
    let mut values = paths.iter().filter_map(|path| item.pointer(path));
    values.find(|value| !value.is_null() && *value != "")
}
