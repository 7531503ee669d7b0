//! Collectors, in memory and through the disk, and what a build leaves behind.

use std::path::Path;
use std::sync::Mutex;

use anyhow::Result;
use tempfile::tempdir;
use unasked_core::ErrorKind;
use unasked_core::layout::{Census, KeyHash, MAX_NUMBER, Records, Visit};
use unasked_core::password::{Digest, HashKind, Measure, Scheme};
use unasked_core::protocol::{Content, PlanOptions};

use super::*;
use crate::dataset::{Choices, Dataset, Manifest, Notes, Writer};

const QUIET: Progress = &|_, _, _| {};
/// So little that a few thousand entries go to disk several times.
const LITTLE: usize = 40 << 10;
const PLENTY: usize = 1 << 30;

fn digest(line: u64) -> Digest {
    HashKind::Sha1.digest(&line.to_le_bytes())
}

fn key(line: u64) -> KeyHash {
    digest(line).key(false)
}

fn scanned(staged: &Staged) -> Vec<(KeyHash, Vec<u8>)> {
    let mut records = Vec::new();
    let scan = staged.source.scan(&mut |key, value| {
        records.push((*key, value.to_vec()));
        Ok(())
    });
    scan.unwrap();
    assert!(records.is_sorted_by(|a, b| a.0 < b.0));
    assert_eq!(records.len() as u64, staged.census().records());
    records
}

/// Each of these digests' count or rank.
fn numbers(staged: &Staged, scheme: Scheme, digests: &[Digest]) -> Vec<Option<u64>> {
    let records: std::collections::HashMap<_, _> = scanned(staged).into_iter().collect();
    let number = |digest| {
        let value = records.get(&scheme.key(digest)).map(Vec::as_slice);
        scheme.breach(digest, value).unwrap().and_then(|breach| breach.count.or(breach.rank))
    };
    digests.iter().map(number).collect()
}

#[test]
fn repeats_keep_their_first_rank_or_largest_count_in_memory_and_on_disk() {
    let scratch = tempdir().unwrap();
    let digests: Vec<_> = (0..2000).map(digest).collect();
    for (full_hashes, held_bytes, measure, extra) in [
        (false, PLENTY, Measure::Count, 5000),
        (false, LITTLE, Measure::Rank, 0),
        (true, LITTLE, Measure::Count, 5000),
    ] {
        let mut passwords = Passwords::with_memory(scratch.path(), full_hashes, held_bytes);
        for extra in [5000, 0] {
            (1..).zip(&digests).for_each(|(n, digest)| passwords.add(digest, n + extra).unwrap());
        }
        let (staged, scheme) = passwords.finish([measure; 2], None, QUIET).unwrap();
        assert_eq!((staged.records(), staged.merged()), (2000, 2000));
        assert_eq!(staged.disk_bytes > 0, held_bytes == LITTLE);
        let expected: Vec<_> = (1..=2000).map(|n| Some(n + extra)).collect();
        assert_eq!(numbers(&staged, scheme, &digests), expected);
    }
    assert_eq!(scratch.path().read_dir().unwrap().count(), 0);
}

#[test]
fn top_keeps_the_commonest() {
    let digests: Vec<_> = (0..6).map(digest).collect();
    let kept = |measure| {
        let mut passwords = Passwords::new(Path::new("unused"), false);
        digests.iter().zip([7, 1, 9, 3, 3, 2]).for_each(|(d, n)| passwords.add(d, n).unwrap());
        let (staged, scheme) = passwords.finish([measure; 2], Some(3), QUIET).unwrap();
        assert_eq!((staged.records(), staged.merged()), (3, 0));
        numbers(&staged, scheme, &digests).into_iter().flatten().collect::<Vec<_>>()
    };
    assert_eq!(kept(Measure::Count), [7, 9, 3]);
    assert_eq!(kept(Measure::Rank), [1, 3, 2]);
}

#[test]
fn values_come_back_sorted_from_disk() {
    let scratch = tempdir().unwrap();
    let record = |line| (key(line), vec![line as u8; line as usize % 7]);
    let mut keyed = Keyed::with_memory(scratch.path(), LITTLE).unwrap();
    for (key, value) in (0..2000).chain(0..10).map(record) {
        keyed.add(key, &value).unwrap();
    }
    let staged = keyed.finish().unwrap();
    let mut expected: Vec<_> = (0..2000).map(record).collect();
    expected.sort();
    assert!(scanned(&staged) == expected);
    assert_eq!((staged.merged(), staged.census().longest()), (10, 6));
}

#[test]
fn records_that_cannot_be_stored_are_errors() {
    let scratch = tempdir().unwrap();
    let mut passwords = Passwords::new(scratch.path(), false);
    assert!(passwords.add(&digest(0), 0).is_err());
    assert!(passwords.add(&digest(0), MAX_NUMBER + 1).is_err());
    passwords.add(&digest(0), MAX_NUMBER).unwrap();
    assert!(passwords.add(&HashKind::Ntlm.digest(b""), 1).is_err());

    let mut keyed = Keyed::new(scratch.path()).unwrap();
    keyed.add(key(0), b"one").unwrap();
    keyed.add(key(0), b"two").unwrap();
    assert!(keyed.finish().is_err());
    assert!(Array::new(scratch.path(), 4).unwrap().add(b"five!").is_err());
}

#[test]
fn a_table_on_disk_is_zeroed_and_leaves_no_file() {
    let folder = tempdir().unwrap();
    let mut table = scratch::zeroed(folder.path(), scratch::TABLE_IN_MEMORY + 1).unwrap();
    assert_eq!(table.len() as u64, scratch::TABLE_IN_MEMORY + 1);
    assert_eq!(std::mem::replace(table.last_mut().unwrap(), 1), 0);
    assert_eq!(folder.path().read_dir().unwrap().count(), 0);
}

/// Records whose first scan fails, as on a disk with a passing fault.
struct FailsOnce(Mutex<bool>, Box<dyn Records + Send + Sync>);

impl Records for FailsOnce {
    fn scan(&self, visit: &mut Visit) -> unasked_core::Result<()> {
        if !std::mem::replace(&mut self.0.lock().unwrap(), true) {
            return Err(ErrorKind::Storage.because("the disk failed"));
        }
        self.1.scan(visit)
    }
}

#[test]
fn an_earlier_layout_is_given_up_only_when_the_records_outgrow_it() {
    let scratch = tempdir().unwrap();
    let mut array = Array::new(scratch.path(), 4).unwrap();
    (0..100u32).for_each(|number| array.add(&number.to_le_bytes()).unwrap());
    let staged = array.finish().unwrap();
    let [smaller, planned, larger] = [99, 100, 101].map(|records| {
        choose_layout(&Census::array(records, 4), &PlanOptions::default()).unwrap().1
    });
    let lay_out = |staged: &Staged, earlier| {
        let options = &PlanOptions::default();
        let table = TableWriter { staged, options, expires: false, ledger: true, progress: QUIET };
        table.plan(Some(earlier), |_, _| Ok(())).map(|(_, layout)| layout)
    };
    assert_eq!(lay_out(&staged, &larger).unwrap(), larger);
    assert_eq!(lay_out(&staged, &smaller).unwrap(), planned);

    let failing = Staged { source: Box::new(FailsOnce(false.into(), staged.source)), ..staged };
    assert_eq!(lay_out(&failing, &larger).unwrap_err().to_string(), "the disk failed");
}

fn build(
    folder: &Path,
    lines: impl Iterator<Item = u64>,
    layout: Option<&str>,
    progress: Progress,
) -> Result<Manifest> {
    let writer = Writer::begin(folder)?;
    let mut passwords = Passwords::new(&writer.scratch(), false);
    lines.for_each(|line| passwords.add(&digest(line), line).unwrap());
    let (staged, scheme) = passwords.finish([Measure::Count; 2], None, progress)?;
    let choices = Choices { layout: layout.map(Into::into), ..Choices::default() };
    let recipe = Recipe {
        content: Content::Passwords(scheme),
        notes: Notes { choices, ..Notes::default() },
        oprf_key_id: None,
        signer: None,
        ledger: true,
        earlier_layout: None,
        force: false,
    };
    Ok(write_version(writer, staged, recipe, &|_, _| Ok(()), progress)?.manifest)
}

#[test]
fn builds_repeat_and_a_failed_one_changes_nothing() {
    let scratch = tempdir().unwrap();
    let folder = scratch.path().join("passwords");
    let stages = Mutex::new(Vec::new());
    let note = |stage, done, total| {
        assert!(done <= total);
        stages.lock().unwrap().push(stage);
    };
    let first = build(&folder, 1..=300, None, &note).unwrap();
    let mut stages = stages.into_inner().unwrap();
    stages.dedup();
    assert_eq!(
        stages,
        [Stage::Sorting, Stage::Fitting, Stage::Filling, Stage::Recording, Stage::Preprocessing]
    );
    assert_eq!((first.contents.records, &*first.contents.layout), (300, "buckets"));

    let error = build(&folder, 1..=9, Some("array"), QUIET).unwrap_err();
    assert!(error.to_string().contains("array"), "{error}");
    assert_eq!(Manifest::read(&folder).unwrap(), first);
    Dataset::open(&folder).unwrap().verify().unwrap();

    let one_thread = rayon::ThreadPoolBuilder::new().num_threads(1).build().unwrap();
    let backwards = one_thread.install(|| build(&folder, (1..=300).rev(), None, QUIET)).unwrap();
    assert_eq!(backwards.version, first.version);
}

#[test]
fn needs_count_the_signatures() {
    let (census, mut options) = (Census::array(1000, 8), PlanOptions::default());
    let (plan, spec) = choose_layout(&census, &options).unwrap();
    let needs = |options: &_| Needs::of_plan(&plan, &spec, &census, options, 0, false).unwrap();
    let unsigned = needs(&options);
    options.publisher = Some([0; 32]);
    assert_eq!(needs(&options).disk_bytes, unsigned.disk_bytes + 64 * 1000);
    assert_eq!(needs(&options).memory_bytes, unsigned.memory_bytes + 64 * 1000);
}

#[test]
fn all_of_pwned_passwords_is_planned_within_its_budget() {
    let scheme = Scheme { hash: HashKind::Sha1, measure: Measure::Count, full_hashes: false };
    let census = scheme.expected_census(2_070_000_000);
    let options = PlanOptions::default();
    let two_threads = rayon::ThreadPoolBuilder::new().num_threads(2).build().unwrap();
    let needs = two_threads.install(|| Needs::of(&census, &options)).unwrap();
    let sizes = choose_layout(&with_headroom(&census, true), &options).unwrap().0.cost.sizes;
    assert!(needs.dataset_bytes <= 14_000_000_000 && needs.memory_bytes <= 2 << 30, "{needs:?}");
    assert!(sizes.query + sizes.answer <= 150 << 10, "{sizes:?}");

    let scratch = tempdir().unwrap();
    let missing = scratch.path().join("not/yet");
    Needs { disk_bytes: 1, memory_bytes: 1, ..needs }.check(&missing).unwrap();
    let lacks = |needs: Needs| needs.check(&missing).unwrap_err().to_string();
    assert!(lacks(Needs { disk_bytes: u64::MAX, ..needs }).contains("of disk"));
    assert!(lacks(Needs { disk_bytes: 1, memory_bytes: u64::MAX, ..needs }).contains("of memory"));
}
