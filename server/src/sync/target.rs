//! What the dataset is to hold, from the flags and from the version in service.

use std::path::Path;

use anyhow::{Result, ensure};
use unasked_core::password::{HashKind, Measure, Scheme};
use unasked_core::protocol::{Content, Descriptor};

use crate::dataset::{Choices, Manifest, PasswordNotes, Writer, sign_key};
use crate::import::passwords::Format;
use crate::kinds::Reporter;
use crate::kinds::passwords::PasswordFlags;
use crate::pipeline::build::Settings;

/// The list only grows, so even a small fall is a sign of trouble.
const DEFAULT_MAX_SHRINK: f64 = 1.0;

/// The version in service.
pub struct Current {
    pub manifest: Manifest,
    descriptor: Descriptor,
}

impl Current {
    /// Also checks that a version could be written, so that no download is in vain.
    pub fn read(dataset: &Path) -> Result<Option<Self>> {
        let Some(manifest) = Writer::begin(dataset)?.current().cloned() else { return Ok(None) };
        Ok(Some(Self {
            descriptor: Descriptor::from_bytes(&manifest.contents.descriptor)?,
            manifest,
        }))
    }

    fn scheme(&self) -> Option<Scheme> {
        match self.descriptor.content() {
            Content::Passwords(scheme) => Some(*scheme),
            _ => None,
        }
    }
}

pub struct Target<'a> {
    pub scheme: Scheme,
    pub passwords: PasswordNotes,
    pub settings: Settings<'a>,
    /// Whether the version in service is signed otherwise than the next will be.
    signing_differs: bool,
}

impl<'a> Target<'a> {
    /// Whatever the flags do not say stays as it is in the `current` version.
    pub fn new(
        flags: &PasswordFlags,
        mut settings: Settings<'a>,
        current: Option<&Current>,
        hash_of_copy: Option<HashKind>,
        reporter: &dyn Reporter,
    ) -> Result<Self> {
        let (list, shown) = (flags.list.options(), settings.out.display());
        let is_hashes = list.format.is_none_or(|format| format == Format::Hashes);
        ensure!(is_hashes, "ranges hold hashes, so no other --format applies");
        let scheme = current.and_then(Current::scheme);
        let is_other_kind = current.is_some() && scheme.is_none();
        ensure!(
            !is_other_kind || settings.force,
            "{shown} holds no passwords: --force replaces it"
        );
        let notes = current.map(|it| it.manifest.contents.notes.clone()).unwrap_or_default();

        let precision = flags.precision.over(notes.passwords.precision);
        let scheme = Scheme {
            hash: list.hash.or(scheme.map(|it| it.hash)).or(hash_of_copy).unwrap_or_default(),
            measure: precision.measure(Measure::Count)?,
            full_hashes: flags.full_hashes || scheme.is_some_and(|scheme| scheme.full_hashes),
        };
        let passwords = PasswordNotes {
            min_count: list.min_count.or(notes.passwords.min_count).filter(|&least| least > 1),
            top: list.top.or(notes.passwords.top),
            banned: flags.banned.words(&notes.passwords.banned, reporter)?,
            precision,
            ..PasswordNotes::default()
        };
        if settings.choices == Choices::default() {
            settings.choices = notes.choices;
        }
        precision.check(scheme.full_hashes, settings.choices.layout.as_deref())?;
        settings.max_shrink = settings.max_shrink.or(notes.max_shrink).or(Some(DEFAULT_MAX_SHRINK));

        let pinned = current.and_then(|current| current.descriptor.publisher());
        let mut signing_differs = settings.sign_key.is_some();
        if let Some(pinned) = pinned {
            let key = settings.sign_key.map(sign_key::read).transpose()?.map(|it| it.key());
            let remembered = notes.valid_for_seconds.map(std::time::Duration::from_secs);
            settings.valid_for = settings.valid_for.or(remembered.filter(|_| key.is_some()));
            ensure!(
                key == Some(pinned) || settings.force,
                "{shown} needs the --sign-key of {}, or clients that pin it will refuse it. To \
                 change the key, pass --force",
                hex::encode(pinned)
            );
            signing_differs =
                key != Some(pinned) || settings.valid_for.is_some() != remembered.is_some();
        }
        Ok(Self { scheme, passwords, settings, signing_differs })
    }

    /// The run that made the `current` version, if that differs from the target only in its ranges.
    pub fn run_of<'c>(&self, current: &'c Current) -> Option<&'c str> {
        let notes = &current.manifest.contents.notes;
        let is_alike = current.scheme() == Some(self.scheme)
            && PasswordNotes { banned_records: 0, ..notes.passwords.clone() } == self.passwords
            && notes.choices == self.settings.choices
            && !self.signing_differs;
        notes.sync.as_ref().filter(|_| is_alike).map(|sync| sync.run.as_str())
    }

    /// Whether a hash with this count is kept. A count of 0 means that it is not listed.
    pub fn keeps(&self, count: u64) -> bool {
        count >= self.passwords.min_count.unwrap_or(1)
    }
}
