//! The server's tools, prompts and resources, each with what is known of it so far.

pub mod lookups;
mod obstacle;
mod state;

use std::ops::{Index, IndexMut};
use std::sync::Arc;

use crate::catalog::Tool;

pub use state::ToolState;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct ToolId(usize);

#[derive(Clone, Default)]
pub struct Tools {
    states: Vec<ToolState>,
    /// The tools that may be called on the current instance.
    pub in_play: Vec<ToolId>,
}

impl Tools {
    pub fn add(&mut self, state: ToolState) {
        self.states.push(state);
    }

    pub fn ids(&self) -> impl Iterator<Item = ToolId> + use<> {
        (0..self.states.len()).map(ToolId)
    }

    pub fn iter(&self) -> std::slice::Iter<'_, ToolState> {
        self.states.iter()
    }

    pub fn iter_mut(&mut self) -> std::slice::IterMut<'_, ToolState> {
        self.states.iter_mut()
    }

    pub fn all(&self) -> Vec<Arc<Tool>> {
        self.iter().map(|state| state.tool.clone()).collect()
    }

    pub fn named(&self, name: &str) -> Option<&ToolState> {
        self.iter().find(|state| state.tool.name == name)
    }
}

impl Index<ToolId> for Tools {
    type Output = ToolState;

    fn index(&self, id: ToolId) -> &ToolState {
        &self.states[id.0]
    }
}

impl IndexMut<ToolId> for Tools {
    fn index_mut(&mut self, id: ToolId) -> &mut ToolState {
        &mut self.states[id.0]
    }
}
