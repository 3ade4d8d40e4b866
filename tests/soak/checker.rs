//! The promises, checked at every change that etcd stored. It shares no code with the controllers.
//!
//! Health is judged by the provider's servers, not by what the controllers say of them. Nothing is
//! ever scaled down, so the only causes for a deletion are a broken server and an old template.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use crate::etcd::Event;
use crate::harness::{condition, is_true, name};

const MACHINES: &str = "machines";
const SERVERS: &str = "simmachines";
const CONFIGS: &str = "simconfigs";
/// etcd's name for Nodes.
const NODES: &str = "minions";
const SETS: &str = "machinesets";
const DEPLOYMENTS: &str = "machinedeployments";
const LEDGERS: &str = "provisioningledgers";
const RESOURCES: [&str; 7] = [MACHINES, SERVERS, CONFIGS, NODES, SETS, DEPLOYMENTS, LEDGERS];

type Verdict = Result<(), String>;

macro_rules! require {
    ($promise:expr, $($breach:tt)+) => {
        let holds: bool = $promise;
        if !holds {
            return Err(format!($($breach)+));
        }
    };
}

#[derive(Default)]
pub struct Checker {
    pub revision: i64,
    /// For the servers of deployments. The pool's are in another namespace.
    pub limit: usize,
    pub joins: usize,
    /// By resource and name. Names differ across the namespaces.
    objects: BTreeMap<&'static str, BTreeMap<String, Value>>,
    gone: BTreeSet<(&'static str, String)>,
    /// For each deployment, the broken Machines that its controller may still count as available,
    /// each with the number of deletions that may have been decided before it broke.
    losses: BTreeMap<String, Vec<usize>>,
    peak_in_flight: usize,
    replaced: usize,
    remediated: usize,
}

fn is_leaving(object: &Value) -> bool {
    object["metadata"]["deletionTimestamp"].is_string()
}

fn deployment_of(object: &Value) -> Option<&str> {
    object["metadata"]["labels"]["cluster.x-k8s.io/deployment-name"].as_str()
}

fn template_of(group: &Value) -> &Value {
    &group["spec"]["template"]["spec"]["infrastructureRef"]["name"]
}

fn owner<'a>(object: &'a Value, kind: &str) -> Option<&'a str> {
    let owners = object["metadata"]["ownerReferences"].as_array()?;
    owners.iter().find(|owner| owner["kind"] == kind)?["name"].as_str()
}

fn is_broken(server: &Value) -> bool {
    server["spec"]["nodeState"] == "NotReady"
}

/// A deployment's replicas, surge and most unavailable Machines.
fn bounds(deployment: &Value) -> [usize; 3] {
    let rolling = &deployment["spec"]["rollout"]["strategy"]["rollingUpdate"];
    [&deployment["spec"]["replicas"], &rolling["maxSurge"], &rolling["maxUnavailable"]]
        .map(|number| number.as_u64().unwrap() as usize)
}

impl Checker {
    pub fn new(limit: usize) -> Self {
        // An empty etcd is at revision 1.
        Self { revision: 1, limit, ..Self::default() }
    }

    /// Null if there is none.
    fn get(&self, resource: &str, name: &str) -> &Value {
        self.objects.get(resource).and_then(|objects| objects.get(name)).unwrap_or(&Value::Null)
    }

    fn all(&self, resource: &str) -> impl Iterator<Item = &Value> + use<'_> {
        self.objects.get(resource).into_iter().flat_map(BTreeMap::values)
    }

    /// Of a deployment, or else of the pool.
    fn machines<'a>(&'a self, deployment: Option<&'a str>) -> impl Iterator<Item = &'a Value> {
        self.all(MACHINES).filter(move |machine| deployment_of(machine) == deployment)
    }

    fn server(&self, machine: &Value) -> &Value {
        self.get(SERVERS, machine["spec"]["infrastructureRef"]["name"].as_str().unwrap_or_default())
    }

    fn template(&self, machine: &Value) -> &Value {
        template_of(self.get(SETS, owner(machine, "MachineSet").unwrap_or_default()))
    }

    /// By its Node, since the provider's own note of it can come much later.
    fn has_joined(&self, server: &Value) -> bool {
        !self.get(NODES, name(server)).is_null()
            || self.gone.contains(&(NODES, name(server).to_owned()))
    }

    /// A broken server counts until the controllers have been able to notice.
    fn serves(&self, machine: &Value) -> bool {
        let server = self.server(machine);
        self.has_joined(server)
            && !is_leaving(machine)
            && (!is_broken(server) || is_true(machine, "Available"))
    }

    pub fn take(&mut self, change: &Event) -> Verdict {
        self.revision = change.entry.revision;
        let path: Vec<&str> = change.entry.key.split('/').collect();
        let Some(resource) = RESOURCES.into_iter().find(|resource| path.contains(resource)) else {
            return Ok(());
        };
        // A Node is named `<namespace>.<server>`, and is not stored as JSON.
        let name = change.entry.key.rsplit(['/', '.']).next().unwrap().to_owned();
        let new = match resource {
            _ if change.is_deletion => Value::Null,
            NODES => name.as_str().into(),
            _ => serde_json::from_slice(&change.entry.value).unwrap(),
        };
        let objects = self.objects.entry(resource).or_default();
        let old = if change.is_deletion {
            self.gone.insert((resource, name.clone()));
            objects.remove(&name)
        } else {
            require!(!self.gone.contains(&(resource, name.clone())), "it is created again");
            objects.insert(name.clone(), new.clone())
        };
        let old = old.unwrap_or_default();
        let is_deleted = (new.is_null() || is_leaving(&new)) && !is_leaving(&old);
        if resource == NODES && old.is_null() {
            self.joins += usize::from(deployment_of(self.get(SERVERS, &name)).is_some());
        }
        match resource {
            MACHINES => self.machine_changed(&old, &new, is_deleted),
            SERVERS => self.server_changed(),
            SETS if old.is_null() => self.set_created(&new),
            _ => Ok(()),
        }?;
        // A Machine's parts have its name.
        if is_deleted && [SERVERS, CONFIGS, NODES].contains(&resource) {
            let machine = self.get(MACHINES, &name);
            require!(machine.is_null() || is_leaving(machine), "its Machine is not being deleted");
        }
        Ok(())
    }

    fn set_created(&self, set: &Value) -> Verdict {
        let twins = self.all(SETS).filter(|other| template_of(other) == template_of(set));
        require!(twins.count() == 1, "its template has a MachineSet already");
        Ok(())
    }

    fn server_changed(&mut self) -> Verdict {
        // The owner reference is what lets a provider start.
        let is_in_flight = |server: &&Value| {
            deployment_of(server).is_some()
                && owner(server, "Machine").is_some()
                && !self.has_joined(server)
        };
        let in_flight = self.all(SERVERS).filter(is_in_flight).count();
        require!(in_flight <= self.limit, "{in_flight} are in flight, of {} allowed", self.limit);
        self.peak_in_flight = self.peak_in_flight.max(in_flight);
        Ok(())
    }

    fn machine_changed(&mut self, old: &Value, new: &Value, is_deleted: bool) -> Verdict {
        if old.is_null() {
            return self.machine_created(new);
        }
        let server = self.server(old);
        let (is_broken, has_started) =
            (is_broken(server), !server["status"]["startedAt"].is_null());
        require!(!new.is_null() || !has_started, "it is gone before its server");
        let verdict = &condition(new, "HealthCheckSucceeded")["status"];
        require!(verdict != "False" || is_broken || is_leaving(new), "it is wrongly unhealthy");
        let Some(name) = deployment_of(old) else {
            require!(!is_deleted, "the pool's Machine is deleted");
            return Ok(());
        };
        if is_broken {
            let [_, surge, unavailable] = bounds(self.get(DEPLOYMENTS, name));
            if self.serves(old) && (is_deleted || !self.serves(new)) {
                self.losses.entry(name.to_owned()).or_default().push(surge + unavailable);
            }
            self.remediated += usize::from(is_deleted);
        } else if is_deleted {
            return self.healthy_machine_deleted(old, name);
        }
        Ok(())
    }

    fn machine_created(&self, machine: &Value) -> Verdict {
        require!(!self.server(machine).is_null(), "it has no server");
        let Some(name) = deployment_of(machine) else { return Ok(()) };
        let [replicas, surge, _] = bounds(self.get(DEPLOYMENTS, name));
        let count = self.machines(Some(name)).count();
        require!(count <= replicas + surge, "{count} exceed {replicas} and a surge of {surge}");
        let is_alike =
            |other: &&Value| self.template(other) == self.template(machine) && !is_leaving(other);
        let alike = self.machines(Some(name)).filter(is_alike).count();
        require!(alike <= replicas, "{alike} Machines have one template, for {replicas} replicas");
        Ok(())
    }

    fn healthy_machine_deleted(&mut self, machine: &Value, name: &str) -> Verdict {
        let deployment = self.get(DEPLOYMENTS, name);
        require!(self.template(machine) != template_of(deployment), "it is deleted without cause");
        if self.serves(machine) {
            let [replicas, _, unavailable] = bounds(deployment);
            let left = self.machines(Some(name)).filter(|other| self.serves(other)).count();
            let losses = self.losses.entry(name.to_owned()).or_default();
            let floor = replicas - unavailable;
            require!(
                left + losses.len() >= floor,
                "it leaves {left} available, of {floor} promised"
            );
            losses.iter_mut().for_each(|deletions| *deletions -= 1);
            losses.retain(|deletions| *deletions > 0);
        }
        self.replaced += 1;
        Ok(())
    }

    fn is_settled(&self, machine: &Value) -> bool {
        self.serves(machine) && !is_broken(self.server(machine)) && is_true(machine, "Available")
    }

    /// Whether a deployment, or else the pool, has exactly what it asks for, and says so.
    pub fn has_settled(&self, deployment: Option<&str>, replicas: usize) -> bool {
        let group = self.get(DEPLOYMENTS, deployment.unwrap_or_default());
        let is_current = |it| self.is_settled(it) && self.template(it) == template_of(group);
        let counters = ["replicas", "availableReplicas", "upToDateReplicas"];
        self.machines(deployment).count() == replicas
            && self.machines(deployment).all(is_current)
            && (deployment.is_none() || counters.iter().all(|it| group["status"][it] == replicas))
    }

    /// The servers that a health check would have replaced at once, were they to break.
    pub fn current_servers(&self) -> Vec<String> {
        let is_current = |machine: &&Value| {
            let deployment = deployment_of(machine).map(|name| self.get(DEPLOYMENTS, name));
            self.is_settled(machine)
                && deployment.is_some_and(|it| self.template(machine) == template_of(it))
        };
        self.all(MACHINES).filter(is_current).map(|machine| name(machine).to_owned()).collect()
    }

    pub fn has_no_grants(&self) -> bool {
        let ledger = &self.get(LEDGERS, "default")["spec"];
        ledger.is_object() && ledger["grants"][0].is_null()
    }

    pub fn assert_nothing_is_left_over(&self) {
        let names = |resource| self.objects[resource].keys().collect::<BTreeSet<_>>();
        // The pool's Machines share one config, which has the pool's name.
        let shared = crate::workload::POOL.to_owned();
        let pooled: BTreeSet<_> = self.machines(None).map(name).collect();
        for resource in [SERVERS, CONFIGS, NODES] {
            let (parts, machines) = (names(resource), names(MACHINES));
            let mut odd: Vec<_> = parts.symmetric_difference(&machines).collect();
            odd.retain(|it| {
                resource != CONFIGS || **it != &shared && !pooled.contains(it.as_str())
            });
            assert!(odd.is_empty(), "{resource} and Machines do not pair up: {odd:?}");
        }
        assert_eq!(names(SETS).len(), names(DEPLOYMENTS).len(), "{:?}", names(SETS));
        assert!(self.has_no_grants(), "a slot leaked: {}", self.unsettled());
        assert!(self.peak_in_flight > 1 && self.remediated > 0, "{}", self.summary());
    }

    pub fn summary(&self) -> String {
        let Self { revision, joins, peak_in_flight, limit, replaced, remediated, .. } = self;
        format!(
            "checked {revision} revisions: {joins} servers joined, at most {peak_in_flight} of \
             {limit} in flight; {replaced} Machines rolled out, {remediated} broken ones replaced"
        )
    }

    /// What a run that is stuck waits for.
    pub fn unsettled(&self) -> String {
        let machines = self.all(MACHINES).filter(|machine| !self.is_settled(machine));
        let objects = machines.chain(self.all(DEPLOYMENTS));
        let lines = objects.map(|object| format!("{}: {}\n", name(object), object["status"]));
        lines.chain([self.get(LEDGERS, "default")["spec"].to_string()]).collect()
    }
}
