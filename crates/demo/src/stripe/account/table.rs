//! Objects of one kind, by id and by time of creation.

use std::collections::{BTreeMap, HashMap};

use serde_json::Value;

use crate::stripe::error::{ApiError, Result};
use crate::stripe::objects::Object;

/// The second of creation, then the order of arrival.
type Position = (i64, usize);

pub struct Table<T> {
    positions: HashMap<String, Position>,
    objects: BTreeMap<Position, T>,
}

impl<T> Default for Table<T> {
    fn default() -> Self {
        Self { positions: HashMap::new(), objects: BTreeMap::new() }
    }
}

impl<T: Object + Clone> Table<T> {
    /// Adds an object, or replaces the one with its id.
    pub fn put(&mut self, object: &T) {
        let next = (object.created(), self.objects.len());
        let position = *self.positions.entry(object.id().into()).or_insert(next);
        self.objects.insert(position, object.clone());
    }

    pub fn get(&self, id: &str) -> Result<&T> {
        Ok(&self.objects[self.position(id)?])
    }

    pub fn json(&self, id: &str) -> Result<Value> {
        self.get(id).map(T::to_json)
    }

    pub fn oldest_first(&self) -> impl DoubleEndedIterator<Item = &T> {
        self.objects.values()
    }

    /// Newest first, from the start or from just past `after`.
    pub fn older(&self, after: Option<&str>) -> Result<impl Iterator<Item = &T> + use<'_, T>> {
        let end = after.map_or(Ok(&(i64::MAX, 0)), |id| self.position(id))?;
        Ok(self.objects.range(..*end).rev().map(|(_, object)| object))
    }

    /// Oldest first, from just past `than`.
    pub fn newer(&self, than: &str) -> Result<impl Iterator<Item = &T> + use<'_, T>> {
        Ok(self.objects.range(*self.position(than)?..).skip(1).map(|(_, object)| object))
    }

    fn position(&self, id: &str) -> Result<&Position> {
        self.positions.get(id).ok_or_else(|| ApiError::no_such(T::NAME, id))
    }
}
