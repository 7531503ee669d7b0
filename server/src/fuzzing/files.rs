//! Users' files, and a dataset's own.

use std::sync::LazyLock;

use clap::Parser;
use tempfile::NamedTempFile;

use crate::dataset::{Manifest, Served, key_file, ledger, sign_key};
use crate::import::{self, Inputs, Summary};
use crate::kinds::credentials::PairFlags;
use crate::kinds::flags::{DialectFlags, TextFlags};
use crate::kinds::passwords::ListFlags;
use crate::kinds::table::ColumnFlags;

#[derive(Parser)]
pub(super) struct Flags {
    #[command(flatten)]
    passwords: ListFlags,
    #[command(flatten)]
    pub table: ColumnFlags,
    #[command(flatten)]
    credentials: PairFlags,
    #[command(flatten)]
    pub dialect: DialectFlags,
    #[command(flatten)]
    text: TextFlags,
}

/// Reads all but the first byte as a file. That byte chooses the flags.
pub(super) fn import(data: &[u8], read: impl Fn(&Inputs, &Flags, &mut Summary)) {
    static FLAGS: LazyLock<[Flags; 12]> = LazyLock::new(|| {
        [
            "",
            "--format=plain --hash=ntlm --no-header --no-quotes",
            "--format=hashes --min-count=2 --duplicates=all --fold-case",
            "--top=2 --key=2 --value=1 --username-column=u --password-column=p",
            "--key=key --value=value --duplicates=last",
            "--delimiter=; --duplicates=first",
            "--format=count-first --header --quotes",
            "--format=count-last --encoding=shift_jis",
            "--format=potfile --encoding=utf-16le",
            "--columns=url,username,password",
            "--columns=username,password,url,count",
            "--columns=count,hash",
        ]
        .map(|flags| Flags::parse_from(["unasked"].into_iter().chain(flags.split_whitespace())))
    });
    let Some((&choice, contents)) = data.split_first() else { return };
    let (file, summary) = (NamedTempFile::new().unwrap(), &mut Summary::default());
    std::io::Write::write_all(&mut file.as_file(), contents).unwrap();
    let inputs = Inputs::find(&[file.path().into()], summary).unwrap();
    let flags = &FLAGS[usize::from(choice) % FLAGS.len()];
    read(&inputs.with_stated(flags.text.stated()), flags, summary);
}

/// Password lists.
pub fn passwords(data: &[u8]) {
    import(data, |inputs, flags, summary| {
        let _ =
            import::passwords::read(inputs, &flags.passwords.options(), summary, |_, _, number| {
                assert!(number > 0);
                Ok(())
            });
    });
}

/// Tables, and lists of keys to remove.
pub fn table(data: &[u8]) {
    import(data, |inputs, Flags { table, dialect, .. }, summary| {
        let (options, dialect) = (table.options(), dialect.dialect());
        let _ = import::table::read(inputs, &options, &dialect, summary, |key, _| {
            assert!(!key.is_empty());
            Ok(())
        });
        let _ = import::table::read_keys(inputs, &options, "key", &dialect, summary, |_| Ok(()));
    });
}

/// Usernames and passwords.
pub fn credentials(data: &[u8]) {
    import(data, |inputs, flags, summary| {
        let _ = import::credentials::read(
            inputs,
            &flags.credentials.options(),
            &flags.dialect.dialect(),
            summary,
        );
    });
}

/// Password managers' exports.
pub fn vault(data: &[u8]) {
    if let Ok(vault) = unasked_core::vault::read(data) {
        serde_json::from_str::<serde_json::Value>(&vault.to_json()).unwrap();
    }
}

/// Manifests on disk and as served, a ledger's records, and key files.
pub fn dataset(data: &[u8]) {
    if let Ok(manifest) = Manifest::parse(data) {
        serde_json::to_vec(&manifest.served("name")).unwrap();
        manifest.to_bytes().unwrap();
    }
    let _ = serde_json::from_slice::<Served>(data);
    let _ = serde_json::from_slice::<crate::client::DatasetInfo>(data);
    ledger::decode(data).for_each(drop);
    let text = String::from_utf8_lossy(data);
    let _ = key_file::parse_keys(&format!("{}\n{text}", key_file::HEADER));
    let _ = sign_key::parse(&format!("{}{text}", sign_key::HEADER));
}
