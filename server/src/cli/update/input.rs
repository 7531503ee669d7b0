//! Users' files to changes, by the kind of the dataset.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use rayon::prelude::*;
use unasked_core::layout::{self, index_key};
use unasked_core::password::oprf::OprfKey;
use unasked_core::password::{HashKind, Measure, Scheme};
use unasked_core::protocol::{Content, Protection, ValueForm, text_key};

use crate::cli::build::say_remarks;
use crate::cli::progress::Progress;
use crate::dataset::KeyFile;
use crate::dataset::update::{Change, Changes, Update};
use crate::import::passwords::{Corpus, Hash};
use crate::import::table::{Dialect, Remembered};
use crate::import::{Inputs, Summary, array, credentials, files, passwords, table};

/// The flags of `build` that say how to read a file.
#[derive(clap::Args)]
#[command(next_help_heading = "Reading the input, where that differs from the build")]
pub struct Forms {
    /// What the lines of a password list hold [default: found from the file]
    #[arg(long)]
    format: Option<passwords::Format>,
    /// Where the OPRF key file is [default: beside the dataset]
    #[arg(long, value_name = "FOLDER", env = "UNASKED_KEY_FOLDER")]
    key_folder: Option<PathBuf>,
    #[command(flatten)]
    table: table::Options,
    #[command(flatten)]
    dialect: Dialect,
    #[command(flatten)]
    files: files::Options,
    #[command(flatten)]
    credentials: credentials::Options,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Action {
    Add,
    Remove,
}

pub struct Reader<'a> {
    update: &'a mut Update,
    forms: &'a Forms,
    progress: &'a Progress,
    oprf: Option<OprfKey>,
    changes: Changes,
    /// The position of the next record of an array.
    end: u64,
}

impl<'a> Reader<'a> {
    pub fn new(
        update: &'a mut Update,
        folder: &Path,
        forms: &'a Forms,
        progress: &'a Progress,
    ) -> Result<Self> {
        let read_key = |id: &str| KeyFile::of(folder, forms.key_folder.as_deref())?.key(id);
        let seed = update.contents().oprf_key_id.as_deref().map(read_key).transpose()?;
        let oprf = seed.map(|seed| OprfKey::from_seed(seed.bytes()));
        let end = update.contents().records;
        Ok(Self { update, forms, progress, oprf, changes: Changes::default(), end })
    }

    pub fn finish(self) -> Changes {
        self.changes
    }

    pub fn read(&mut self, action: Action, path: &Path) -> Result<()> {
        let (content, summary) =
            (self.update.descriptor.content().clone(), &mut Summary::default());
        if let Content::Files { .. } = content {
            self.files(action, path, summary)?;
        } else {
            let inputs = &Inputs::find(&[path.into()], summary)?;
            // A day may bring no changes.
            if inputs.bytes == Some(0) {
                return Ok(());
            }
            match content {
                Content::Passwords(scheme) => self.passwords(action, scheme, inputs, summary)?,
                Content::Table { values, .. } => self.table(action, values, inputs, summary)?,
                Content::Credentials(how) => self.credentials(action, how, inputs, summary)?,
                Content::Array => self.array(action, inputs, summary)?,
                _ => bail!("this release cannot update {}", content.kind()),
            }
        }
        say_remarks(summary, 0, self.progress);
        Ok(())
    }

    fn passwords(
        &mut self,
        action: Action,
        scheme: Scheme,
        inputs: &Inputs,
        summary: &mut Summary,
    ) -> Result<()> {
        let hash = Some(if scheme.hash == HashKind::Ntlm { Hash::Ntlm } else { Hash::Sha1 });
        let options = passwords::Options { hash, format: self.forms.format, ..Default::default() };
        let value = |number: u64| number.to_le_bytes()[..scheme.number_bytes()].to_vec();
        let ranks = &mut self.update.notes.ranks;
        passwords::read(inputs, &options, summary, |Corpus { measure, .. }, digest, number| {
            let change = match (action, scheme.measure, measure) {
                (Action::Remove, ..) => Change::Remove,
                (_, Measure::Count, Measure::Count) => Change::Put(value(number)),
                (_, Measure::Rank, _) => {
                    *ranks += 1;
                    Change::PutIfAbsent(value(*ranks))
                }
                _ => Change::PutIfAbsent(value(1)),
            };
            self.changes.push_hash(scheme, digest, change)
        })
        .with_context(|| format!("cannot update a dataset of {} hashes", scheme.hash.name()))?;
        // They are about gaps, which a list of changes is bound to have.
        summary.warnings.clear();
        Ok(())
    }

    fn table(
        &mut self,
        action: Action,
        form: ValueForm,
        inputs: &Inputs,
        summary: &mut Summary,
    ) -> Result<()> {
        let Forms { table: flags, dialect, .. } = self.forms;
        let built: Remembered = serde_json::from_value(self.update.notes.columns.clone())
            .context("the manifest does not say how the table was read")?;
        let fold_case = built.options.fold_case;
        ensure!(fold_case || !flags.fold_case, "only a build can turn on --fold-case");
        let key_column = flags.key.clone().unwrap_or(built.key_column.clone());
        let reading = Remembered { options: flags.clone().or(built), key_column };
        if action == Action::Remove {
            let remove = |key: &str| self.keyed(key, fold_case, None);
            return table::read_keys(inputs, &reading, dialect, summary, remove);
        }
        let add = |key: &str, value: &[u8]| self.keyed(key, fold_case, Some(value));
        let found = table::read(inputs, &reading.options, dialect, summary, add)?;
        ensure!(
            found == form,
            "{inputs}: each key has {}, and in the dataset {}; see --value and --duplicates",
            describe(found),
            describe(form)
        );
        Ok(())
    }

    fn files(&mut self, action: Action, path: &Path, summary: &mut Summary) -> Result<()> {
        let options = &self.forms.files;
        if action == Action::Remove {
            let keys = files::keys(path, options, summary)?;
            return keys.iter().try_for_each(|key| self.keyed(key, false, None));
        }
        let files = files::list(path, options, summary)?;
        files.iter().try_for_each(|file| self.keyed(&file.key, false, Some(&file.read()?)))
    }

    /// With no value, it removes the key.
    fn keyed(&mut self, key: &str, fold_case: bool, value: Option<&[u8]>) -> Result<()> {
        let (key, stored) = match &self.oprf {
            Some(oprf) => oprf.seal(key, fold_case, value.unwrap_or_default())?,
            None => (text_key(key, fold_case), value.unwrap_or_default().into()),
        };
        self.changes.push(key, value.map_or(Change::Remove, |_| Change::Put(stored)))
    }

    fn credentials(
        &mut self,
        action: Action,
        protection: Protection,
        inputs: &Inputs,
        summary: &mut Summary,
    ) -> Result<()> {
        let Forms { credentials: options, dialect, .. } = self.forms;
        let pairs = credentials::read(inputs, options, dialect, summary)?;
        let oprf = self.oprf.as_ref().context("the manifest names no OPRF key")?;
        self.progress.show("Hashing", 0, pairs.len() as u64);
        let keys =
            pairs.par_iter().map(|(name, password)| oprf.credential(&protection, name, password));
        let keys: Vec<_> = keys.inspect(|_| self.progress.advance(1)).collect::<Result<_, _>>()?;
        let change =
            || if action == Action::Add { Change::Put(Vec::new()) } else { Change::Remove };
        keys.into_iter().try_for_each(|key| self.changes.push(key, change()))
    }

    fn array(&mut self, action: Action, inputs: &Inputs, summary: &mut Summary) -> Result<()> {
        ensure!(action == Action::Add, "an array only grows at its end: to remove, build it anew");
        let record_bytes = layout::record_bytes(self.update.descriptor.layout())?;
        array::read(inputs, record_bytes, summary, |record| {
            self.end += 1;
            self.changes.push(index_key(self.end - 1), Change::Put(record.into()))
        })
    }
}

fn describe(form: ValueForm) -> &'static str {
    match form {
        ValueForm::Text => "one text",
        ValueForm::Object => "several columns",
        ValueForm::TextList => "a list of texts",
        _ => "a list of rows",
    }
}
