//! Runs a plan: starts the servers, and takes the agents through the sessions.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};

use futures_util::FutureExt;
use futures_util::future::LocalBoxFuture;

use super::agent::Agent;
use super::judge;
use super::plan::Plan;
use super::server::Running;
use super::visit::{Kit, Visit};
use crate::evals::agent::Equipped;
use crate::evals::{Batch, Context};
use crate::report::EvalTest;
use crate::sandbox::Scratch;
use crate::util::text::nearest;

/// Agents that share servers, and so take turns. Both are indexes into the plan's lists.
#[derive(Default)]
struct Team {
    agents: BTreeSet<usize>,
    servers: BTreeSet<usize>,
}

type Started<'a> = BTreeMap<usize, Result<Running<'a>, String>>;

impl Batch for Plan {
    fn planned(&self, context: &Context) -> Vec<EvalTest> {
        self.announce(context);
        self.visits(context).iter().flat_map(|visit| visit.tests().map(|(_, test)| visit.entry(test))).collect()
    }

    fn run<'a>(&'a self, context: &'a Context) -> LocalBoxFuture<'a, ()> {
        async move {
            self.announce(context);
            let (visits, teams, results) = (self.visits(context), self.teams(), RefCell::new(BTreeMap::new()));
            let record = |position, test: EvalTest| {
                results.borrow_mut().insert(position, judge::digest(&test));
                context.record(position, test);
            };
            for trial in 1..=context.trials() {
                let visits_of = |team: &Team| {
                    visits.iter().filter(|visit| visit.trial == trial && team.agents.contains(&visit.seat)).collect()
                };
                context.side_by_side(teams.iter().map(|team| self.run_team(visits_of(team), context, &record))).await;
            }
            if let Some(reviewer) = &self.reviewer {
                judge::review(reviewer, &self.name, results.take().into_values().collect(), context).await;
            }
        }
        .boxed_local()
    }
}

impl Plan {
    fn announce(&self, context: &Context) {
        context.secrets.include(&self.secrets);
        self.notices.iter().for_each(|notice| context.notice(notice.clone()));
        if let Some(rate) = self.success_rate {
            context.success_rate.update(|other| Some(rate.max(other.unwrap_or(0.0))));
        }
    }

    /// In the order in which they run and are reported.
    fn visits(&self, context: &Context) -> Vec<Visit<'_>> {
        let (mut visits, mut position) = (Vec::new(), 0);
        for trial in 1..=context.trials() {
            for file in &self.files {
                for (seat, (agent, briefing)) in self.agents.iter().zip(&file.briefings).enumerate() {
                    for (number, session) in file.sessions.iter().enumerate() {
                        visits.push(Visit {
                            plan: self,
                            file,
                            agent,
                            seat,
                            briefing,
                            session,
                            number,
                            trial,
                            position,
                        });
                        position += session.tests.len();
                    }
                }
            }
        }
        visits.retain(|visit| visit.tests().next().is_some());
        visits
    }

    fn teams(&self) -> Vec<Team> {
        let mut teams: Vec<Team> = Vec::new();
        for (seat, agent) in self.agents.iter().enumerate() {
            let servers: BTreeSet<_> = agent.access.iter().map(|access| access.server).collect();
            let mut joined = Team { agents: [seat].into(), servers: servers.clone() };
            for team in teams.extract_if(.., |team| !team.servers.is_disjoint(&servers)) {
                joined.agents.extend(team.agents);
                joined.servers.extend(team.servers);
            }
            teams.push(joined);
        }
        teams
    }

    async fn run_team(&self, visits: Vec<&Visit<'_>>, context: &Context, record: &dyn Fn(usize, EvalTest)) {
        let able = visits.iter().filter(|visit| visit.agent.provider.obstacle.is_none());
        let needed: BTreeSet<_> = able.flat_map(|visit| &visit.agent.access).map(|access| access.server).collect();
        let needs_scratch = needed.iter().any(|server| self.servers[*server].names_fixture());
        let scratch = needs_scratch.then(|| Scratch::new(context.options.fixture.as_deref(), context.options.seed));
        let fixture = scratch.iter().flatten().next().map(|scratch| scratch.placeholders.fixture.as_str());
        let mut started = Started::new();
        for server in needed {
            let running = match &scratch {
                Some(Err(error)) => Err(error.to_string()),
                _ => self.servers[server].start(fixture, context).await,
            };
            started.insert(server, running);
        }
        let mut has_run = false;
        for visit in visits {
            let kit = self.tools(visit.agent, &started, context).map(|tools| Kit { tools, fixture });
            if kit.is_ok() && std::mem::replace(&mut has_run, true) {
                tokio::time::sleep(self.settings.session_delay).await;
            }
            visit.run(kit, context, record).await;
        }
        for running in started.into_values().flatten() {
            running.close().await;
        }
    }

    /// Or why the agent cannot run.
    fn tools<'a>(&self, agent: &Agent, started: &'a Started, context: &Context) -> Result<Vec<Equipped<'a>>, String> {
        if let Some(obstacle) = &agent.provider.obstacle {
            return Err(obstacle.clone());
        }
        let mut tools = Vec::new();
        for access in &agent.access {
            let listed = started[&access.server].as_ref()?.tools(self.settings.tool_timeout);
            let names = || listed.iter().map(|equipped| equipped.tool.name.as_str());
            for missing in access.allowed_tools.iter().filter(|allowed| names().all(|name| name != *allowed)) {
                let hint =
                    nearest(missing, names()).map(|name| format!("; the nearest is `{name}`")).unwrap_or_default();
                let server = &self.servers[access.server].name;
                context.notice(format!("{}: the server `{server}` has no tool `{missing}` to allow{hint}", self.name));
            }
            let allows = |name| access.allowed_tools.is_empty() || access.allowed_tools.contains(name);
            tools.extend(listed.iter().filter(|equipped| allows(&equipped.tool.name)).cloned());
        }
        Ok(tools)
    }
}
