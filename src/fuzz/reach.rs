//! The first phase: looks for arguments with which a tool succeeds.

use super::{Fuzzer, Halt};
use crate::catalog::Verb;
use crate::generate::schema::Fill;

const ATTEMPTS: usize = 5;

impl Fuzzer {
    pub(super) async fn reach(&mut self, index: usize) -> Result<(), Halt> {
        let tool = self.runs[index].tool.clone();
        let Ok(schema) = tool.input() else { return Ok(()) };
        for (rank, fill) in (0..ATTEMPTS).flat_map(|rank| [(rank, Fill::Required), (rank, Fill::All)]) {
            let arguments =
                schema.example(fill, &mut |place| self.values.plausible(&tool, place).into_iter().skip(rank).collect());
            self.try_case(index, arguments).await?;
            if let Some(base) = self.runs[index].base.clone() {
                if tool.verb == Verb::Create && !tool.reads_only() {
                    self.harness.setup.push(super::Step { tool, arguments: Some(base) });
                }
                break;
            }
        }
        Ok(())
    }
}
