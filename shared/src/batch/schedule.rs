//! Gives each wanted row one of its three buckets.

/// A largest matching of items to buckets.
///
/// Cuckoo insertion by a random walk can give up on a set that fits. This searches breadth first
/// for a chain of evictions, so it fails only where no schedule exists, which the bound counts.
pub(super) struct Schedule {
    choices: Vec<[u16; 3]>,
    owners: Vec<Option<usize>>,
    /// The last item whose search reached each bucket.
    seen_by: Vec<usize>,
}

impl Schedule {
    pub fn new(buckets: u32) -> Self {
        let buckets = buckets as usize;
        Self {
            choices: Vec::new(),
            owners: vec![None; buckets],
            seen_by: vec![usize::MAX; buckets],
        }
    }

    /// Adds the next item, moving others if it must. One that finds no room displaces none.
    pub fn add(&mut self, choices: [u16; 3]) {
        let item = self.choices.len();
        self.choices.push(choices);
        // Each bucket reached, with the entry whose owner would move into it.
        let mut reached: Vec<(usize, Option<usize>)> = Vec::new();
        let (mut mover, mut from) = (item, None);
        loop {
            for bucket in self.choices[mover].map(usize::from) {
                if std::mem::replace(&mut self.seen_by[bucket], item) != item {
                    reached.push((bucket, from));
                }
            }
            let next = from.map_or(0, |entry| entry + 1);
            let Some(&(bucket, _)) = reached.get(next) else { return };
            from = Some(next);
            match self.owners[bucket] {
                Some(owner) => mover = owner,
                None => break,
            }
        }
        while let Some(entry) = from {
            let (bucket, parent) = reached[entry];
            self.owners[bucket] =
                parent.map_or(Some(item), |parent| self.owners[reached[parent].0]);
            from = parent;
        }
    }

    /// Each busy bucket, with the number of its item.
    pub fn into_owners(self) -> impl Iterator<Item = (usize, usize)> {
        self.owners.into_iter().enumerate().filter_map(|(bucket, owner)| Some((bucket, owner?)))
    }
}
