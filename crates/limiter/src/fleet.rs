//! The objects that matter to one decision, reduced to what it reads.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;

use drover_api::conditions::{
    CONTROL_PLANE_INITIALIZED, HEALTH_CHECK_SUCCEEDED, NODE_READY, OWNER_REMEDIATED,
    PROVISIONING_ADMITTED,
};
use drover_api::{
    Cluster, Condition, ConditionStatus, LedgerCharge, Machine, MachinePool, MachineSet,
    ProviderRef, ProvisioningLimit, SubjectKind, SubjectRef, annotations, go_duration,
};
use drover_runtime::gate::PoolLimiting;
use drover_runtime::gate::matching::{Profile, Rule, is_written_off, needs_remediation_ticket};
use drover_runtime::{Key, MetaExt, conditions, is_pool_machine, pause};
use k8s_openapi::api::core::v1::Namespace;
use kube::core::{ObjectMeta, PartialObjectMeta};

/// Milliseconds, as a length of time or since 1970.
pub type Millis = i64;

const AUTOSCALER_DEFAULT_PROVISION_TIME: Millis = 15 * 60 * 1000;

/// What was read from the caches.
#[derive(Clone, Default)]
pub struct Observed {
    pub limits: Vec<Arc<ProvisioningLimit>>,
    pub namespaces: HashMap<String, Arc<PartialObjectMeta<Namespace>>>,
    pub clusters: HashMap<Key, Arc<Cluster>>,
    pub has_control_plane_machines: HashSet<Key>,
    pub machines: Vec<(Arc<Machine>, Start)>,
    pub sets: Vec<Arc<MachineSet>>,
    pub pools: Vec<(Arc<MachinePool>, Start)>,
    /// UIDs of subjects that are not listed above and yet may have something running.
    pub lingering: HashSet<String>,
}

/// Whether a provider has been given a Machine or pool.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Start {
    NotYet,
    /// Its infrastructure cannot be read, so it is counted and gets nothing.
    Unknown,
    Started,
}

/// Why a subject gets no slot, however many are free.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Obstacle {
    Paused,
    Deleting,
    WrittenOff,
    UnreadableInfrastructure,
    ClusterInfrastructure,
    ControlPlane,
    EarlierMachine,
}

pub struct Fleet {
    pub rules: Vec<Rule>,
    /// By UID.
    pub members: BTreeMap<String, Member>,
    pub lingering: HashSet<String>,
}

pub struct Member {
    pub subject: SubjectRef,
    pub cluster: String,
    pub group: String,
    pub is_control_plane: bool,
    /// The rules that select it, each with its scope there.
    pub matches: Vec<(usize, String)>,
    pub obstacle: Option<Obstacle>,
    /// Lets a waiter keep its place through a change of leader.
    pub held_since: Option<Millis>,
    /// How long the autoscaler waits for this group, if it scales it.
    pub autoscaler_patience: Option<Millis>,
    pub state: State,
}

pub enum State {
    Machine(MachineState),
    Set { replicas: u32 },
    Pool(PoolState),
    Cluster,
}

pub struct MachineState {
    pub start: Start,
    pub created_at: Millis,
    pub started_at: Millis,
    pub has_node: bool,
    pub is_node_ready: bool,
    pub is_deleting: bool,
    pub is_written_off: bool,
    /// Its pool is counted instead.
    pub is_in_pool: bool,
    pub is_unhealthy: bool,
    pub is_remediating: bool,
    pub needs_ticket: bool,
    pub controller_uid: String,
    pub reservation: String,
    pub infrastructure: ProviderRef,
}

pub struct PoolState {
    pub start: Start,
    pub is_cooperative: bool,
    pub replicas: u32,
    pub instances: u32,
    pub joined: u32,
}

impl MachineState {
    pub fn is_in_flight(&self) -> bool {
        self.start != Start::NotYet && !self.has_node && !self.is_in_pool && !self.is_written_off
    }
}

impl PoolState {
    /// The size that the provider is working toward without any further grant.
    pub fn committed(&self) -> u32 {
        let follows_replicas = self.start != Start::NotYet && !self.is_cooperative;
        if follows_replicas { self.instances.max(self.replicas) } else { self.instances }
    }
}

impl Member {
    pub fn machine(&self) -> Option<&MachineState> {
        if let State::Machine(machine) = &self.state { Some(machine) } else { None }
    }
}

/// Whether the Machine's owner has been asked to replace it.
pub fn is_remediating(machine: &Machine) -> bool {
    [HEALTH_CHECK_SUCCEEDED, OWNER_REMEDIATED]
        .iter()
        .all(|type_| conditions::is_false(&machine.status.conditions, type_))
}

impl Fleet {
    pub fn new(observed: &Observed) -> Self {
        let rules: Vec<_> = observed.limits.iter().cloned().map(Rule::new).collect();
        let reader = Reader { observed, rules: &rules };
        let machines =
            observed.machines.iter().map(|(machine, start)| reader.machine(machine, *start));
        let sets = observed.sets.iter().map(|set| reader.set(set));
        let pools = observed.pools.iter().map(|(pool, start)| reader.pool(pool, *start));
        let clusters = observed.clusters.values().map(|cluster| {
            reader.member(
                SubjectKind::Cluster,
                &cluster.metadata,
                &Profile::of_cluster(cluster),
                &[],
                State::Cluster,
            )
        });
        let members = machines.chain(sets).chain(pools).chain(clusters);
        let members = members.map(|member| (member.subject.uid.clone(), member)).collect();
        Self { rules, members, lingering: observed.lingering.clone() }
    }

    /// The rules and scopes that cap `resource` for `member`, enforced or not.
    pub fn caps<'a>(
        &'a self,
        member: &'a Member,
        resource: &'a str,
    ) -> impl Iterator<Item = (usize, &'a str)> {
        let capping =
            member.matches.iter().filter(move |(rule, _)| self.rules[*rule].caps(resource));
        capping.map(|(rule, scope)| (*rule, scope.as_str()))
    }

    pub fn enforced<'a>(
        &'a self,
        member: &'a Member,
        resource: &'a str,
    ) -> impl Iterator<Item = (usize, &'a str)> {
        self.caps(member, resource).filter(|(rule, _)| self.rules[*rule].is_enforced())
    }

    pub fn charges(&self, member: &Member, resource: &str) -> Vec<LedgerCharge> {
        self.caps(member, resource)
            .map(|(rule, scope)| LedgerCharge::new(self.rules[rule].name(), scope))
            .collect()
    }
}

struct Reader<'a> {
    observed: &'a Observed,
    rules: &'a [Rule],
}

impl Reader<'_> {
    fn machine(&self, machine: &Machine, start: Start) -> Member {
        let (metadata, list) = (&machine.metadata, &machine.status.conditions);
        let state = MachineState {
            start,
            created_at: metadata.created_at().as_millisecond(),
            started_at: conditions::true_since(list, PROVISIONING_ADMITTED)
                .unwrap_or(metadata.created_at())
                .as_millisecond(),
            has_node: machine.status.node_ref.is_some(),
            is_node_ready: conditions::is_true(list, NODE_READY),
            is_deleting: metadata.is_deleting(),
            is_written_off: is_written_off(metadata),
            is_in_pool: is_pool_machine(metadata),
            is_unhealthy: conditions::is_false(list, HEALTH_CHECK_SUCCEEDED),
            is_remediating: is_remediating(machine),
            needs_ticket: needs_remediation_ticket(machine),
            controller_uid: metadata
                .controller()
                .map(|owner| owner.uid.clone())
                .unwrap_or_default(),
            reservation: metadata.annotation(annotations::RESERVATION).unwrap_or_default().into(),
            infrastructure: machine.spec.infrastructure_ref.clone(),
        };
        let own_obstacle =
            state.is_written_off.then_some(Obstacle::WrittenOff).or(start.obstacle());
        let profile = Profile::of_machine(machine);
        let member =
            self.member(SubjectKind::Machine, metadata, &profile, list, State::Machine(state));
        Member { obstacle: own_obstacle.or(member.obstacle), autoscaler_patience: None, ..member }
    }

    fn set(&self, set: &MachineSet) -> Member {
        let state = State::Set { replicas: replicas(&set.metadata, set.spec.replicas) };
        self.member(
            SubjectKind::MachineSet,
            &set.metadata,
            &Profile::of_set(set),
            &set.status.conditions,
            state,
        )
    }

    fn pool(&self, pool: &MachinePool, start: Start) -> Member {
        let instances = pool.spec.provider_id_list.len() as u32;
        let state = State::Pool(PoolState {
            start,
            is_cooperative: PoolLimiting::of(&pool.metadata) == PoolLimiting::Cooperative,
            replicas: replicas(&pool.metadata, pool.spec.replicas),
            instances,
            joined: instances.min(pool.status.node_refs.len() as u32),
        });
        let profile = Profile::of_pool(pool);
        let member = self.member(
            SubjectKind::MachinePool,
            &pool.metadata,
            &profile,
            &pool.status.conditions,
            state,
        );
        Member { obstacle: start.obstacle().or(member.obstacle), ..member }
    }

    fn member(
        &self,
        kind: SubjectKind,
        metadata: &ObjectMeta,
        profile: &Profile,
        list: &[Condition],
        state: State,
    ) -> Member {
        let cluster = self
            .observed
            .clusters
            .get(&Key::new(profile.namespace, profile.cluster))
            .map(|cluster| &**cluster);
        let namespace =
            self.observed.namespaces.get(profile.namespace).map(|namespace| &namespace.metadata);
        let selects = |rule: &Rule| {
            rule.selects(profile, namespace, cluster.map(|cluster| &cluster.metadata))
        };
        let matching = self.rules.iter().enumerate().filter(|(_, rule)| selects(rule));
        let held = conditions::find(list, PROVISIONING_ADMITTED)
            .filter(|found| found.status == ConditionStatus::False);
        Member {
            subject: SubjectRef::new(kind, metadata),
            cluster: profile.cluster_path(),
            group: profile.group_path(),
            is_control_plane: profile.is_control_plane(),
            matches: matching.map(|(index, rule)| (index, rule.scope(profile))).collect(),
            obstacle: self.obstacle(metadata, cluster, profile.is_control_plane()),
            held_since: held.map(|held| held.last_transition_time.0.as_millisecond()),
            autoscaler_patience: autoscaler_patience(metadata),
            state,
        }
    }

    /// A slot must not go to something that would only sit on it. Otherwise a worker could take
    /// the last slot and then wait for ever for the control plane behind it.
    fn obstacle(
        &self,
        metadata: &ObjectMeta,
        cluster: Option<&Cluster>,
        is_control_plane: bool,
    ) -> Option<Obstacle> {
        if metadata.is_deleting() {
            return Some(Obstacle::Deleting);
        }
        if pause::verdict(cluster, metadata).is_true() {
            return Some(Obstacle::Paused);
        }
        let Some(cluster) = cluster else { return Some(Obstacle::ClusterInfrastructure) };
        let expects_control_plane = cluster.spec.control_plane_ref.is_some()
            || self.observed.has_control_plane_machines.contains(&cluster.metadata.key());
        let lacks_control_plane = expects_control_plane
            && !conditions::is_true(&cluster.status.conditions, CONTROL_PLANE_INITIALIZED);
        if cluster.metadata.is_deleting() {
            Some(Obstacle::Deleting)
        } else if cluster.metadata.annotation(annotations::PROVISION_EARLY).is_some() {
            None
        } else if cluster.status.initialization.infrastructure_provisioned != Some(true) {
            Some(Obstacle::ClusterInfrastructure)
        } else {
            (lacks_control_plane && !is_control_plane).then_some(Obstacle::ControlPlane)
        }
    }
}

impl Start {
    fn obstacle(self) -> Option<Obstacle> {
        (self == Self::Unknown).then_some(Obstacle::UnreadableInfrastructure)
    }
}

fn replicas(metadata: &ObjectMeta, replicas: Option<i32>) -> u32 {
    if metadata.is_deleting() { 0 } else { replicas.unwrap_or(1).try_into().unwrap_or(0) }
}

fn autoscaler_patience(group: &ObjectMeta) -> Option<Millis> {
    group
        .annotation(annotations::AUTOSCALER_MIN_SIZE)
        .and(group.annotation(annotations::AUTOSCALER_MAX_SIZE))?;
    // The autoscaler too falls back to its default when it cannot parse the annotation.
    let chosen = group
        .annotation(annotations::AUTOSCALER_PROVISION_TIME)
        .and_then(|text| go_duration::parse(text).ok());
    Some(
        chosen.map_or(AUTOSCALER_DEFAULT_PROVISION_TIME, |duration| duration.as_millis() as Millis),
    )
}
