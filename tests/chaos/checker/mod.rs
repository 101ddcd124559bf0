//! Judges the promises. It believes the shop's books, the services, the simulator and the operators'
//! journal, and holds Unstuck's own history against them.

mod alerts;
mod commands;
mod messages;
mod money;
mod orders;
mod runs;

use std::collections::BTreeMap;

use unstuck_core::Result;
use unstuck_core::store::Db;

use crate::services::Call;
use crate::world::World;

#[derive(Default)]
pub struct Verdict {
    /// Breaches that no later event can mend.
    pub broken: Vec<String>,
    /// What has yet to happen.
    pub owed: Vec<String>,
    /// How much there was to judge.
    pub judged: BTreeMap<&'static str, usize>,
}

impl Verdict {
    /// A few for each promise, so that many breaches of one hide no other.
    pub fn failures(&self) -> Vec<String> {
        const SHOWN: usize = 8;
        let all = if self.broken.is_empty() { &self.owed } else { &self.broken };
        let by_promise = grouped(all.iter().cloned(), |line| line.split(':').next().map(str::to_owned));
        let shortened = by_promise.into_values().flat_map(|lines| {
            let rest = (lines.len() > SHOWN).then(|| format!("  and {} more", lines.len() - SHOWN));
            lines.into_iter().take(SHOWN).chain(rest)
        });
        shortened.collect()
    }

    fn require(&mut self, promise: u8, holds: bool, breach: impl FnOnce() -> String) {
        self.broken.extend((!holds).then(|| format!("promise {promise} is broken: {}", breach())));
    }

    fn expect(&mut self, promise: u8, has_happened: bool, what: impl FnOnce() -> String) {
        self.owed.extend((!has_happened).then(|| format!("promise {promise} is not kept yet: {}", what())));
    }

    /// A run with none of them has shown nothing.
    fn count(&mut self, what: &'static str, count: usize) {
        self.judged.insert(what, count);
        self.owed.extend((count == 0).then(|| format!("there were no {what}")));
    }
}

/// Agents work on meanwhile. So each check reads a cause after its effect, or counts a gap only as owed.
struct Case<'a> {
    world: &'a World,
    db: Db,
    /// The time of the last kill.
    ending: i64,
}

impl Case<'_> {
    fn calls(&self, paths: &[&str]) -> Vec<Call> {
        self.world
            .services
            .state()
            .calls
            .iter()
            .filter(|call| paths.contains(&&*call.path))
            .cloned()
            .collect()
    }
}

pub async fn judge(world: &World, ending: i64) -> Result<Verdict> {
    let mut verdict = Verdict::default();
    let case = &mut Case { world, db: world.store.read().await?, ending };
    messages::judge(case, &mut verdict).await?;
    runs::judge(case, &mut verdict).await?;
    orders::judge(case, &mut verdict).await?;
    commands::judge(case, &mut verdict).await?;
    money::judge(case, &mut verdict).await?;
    alerts::judge(case, &mut verdict).await?;
    for agent in &world.agents.0 {
        let log = agent.logged();
        verdict.broken.extend(log.lines().filter(|line| line.contains("panicked")).map(str::to_owned));
    }
    Ok(verdict)
}

fn grouped<Key: Ord, T>(
    items: impl IntoIterator<Item = T>,
    key: impl Fn(&T) -> Key,
) -> BTreeMap<Key, Vec<T>> {
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    items.into_iter().for_each(|item| groups.entry(key(&item)).or_default().push(item));
    groups
}
