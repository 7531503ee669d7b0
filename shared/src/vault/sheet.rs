//! CSV exports: the columns are found by name.

use super::delimited::{self, PASSWORD_COLUMNS, Row, Splitter, USERNAME_COLUMNS};
use super::{Account, Export, invalid};
use crate::Result;

const NAME_COLUMNS: &[&str] = &["name", "title", "account"];
const URL_COLUMNS: &[&str] = &["url", "login_uri", "uri", "website", "web site", "login url"];

pub(super) fn read(text: &str, export: &mut Export) -> Result<()> {
    let (delimiter, header) = delimited::password_header(delimited::lines(text))
        .ok_or_else(|| invalid("this is not a password export: it has no \"password\" column"))?;
    let [names, urls, usernames, passwords] =
        [NAME_COLUMNS, URL_COLUMNS, USERNAME_COLUMNS, PASSWORD_COLUMNS]
            .map(|names| names.iter().filter_map(|name| header.column(name)).collect::<Vec<_>>());
    let misquoted = |error: delimited::Misquoted| invalid(error.to_string());

    let mut splitter = Splitter::new(delimiter, true);
    for (number, line) in (1..).zip(delimited::lines(text)).skip(header.line as usize) {
        let Some(row) = splitter.feed(number, line).map_err(misquoted)? else { continue };
        if row.width() == 0 || row.repeats(&header) {
            continue;
        }
        // The password may be the cell that was split, and half of it would pass for safe.
        if row.overflows(&header) {
            return Err(invalid(format!(
                "line {}: the row has more cells than the header; a cell that holds {delimiter:?} \
                 needs quotes",
                row.line
            )));
        }
        let account = Account {
            name: first_filled(&row, &names),
            url: first_filled(&row, &urls),
            username: first_filled(&row, &usernames),
            line: row.line as u32,
        };
        export.add(account, row.cell(passwords[0]));
    }
    splitter.finish().map_err(misquoted)
}

fn first_filled(row: &Row, columns: &[usize]) -> String {
    let mut cells = columns.iter().map(|&column| row.cell(column).trim());
    cells.find(|cell| !cell.is_empty()).unwrap_or_default().into()
}
