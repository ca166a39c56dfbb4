//! What runs went through, so that a pass can be seen to mean something.

macro_rules! counts {
    ($($(#[$doc:meta])* $name:ident,)*) => {
        /// Totals over one or more runs.
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
        #[non_exhaustive]
        pub struct FaultCounts {
            $($(#[$doc])* pub $name: u64,)*
        }

        impl std::ops::AddAssign for FaultCounts {
            fn add_assign(&mut self, other: Self) {
                $(self.$name += other.$name;)*
            }
        }
    };
}

counts! {
    /// Ticks run.
    ticks,
    /// Messages sent between nodes.
    messages,
    /// Entities that arrived in a new cell.
    handoffs,
    /// Cells that were declared dead.
    deaths,
    /// Cells that retired.
    retirements,
    /// Coordinators that started from a saved state.
    takeovers,
    /// Those of them that missed a join or a recovery: the state was older, and no cell that knew
    /// better reached them. What only the forgotten cells had may be lost.
    forgetful_takeovers,
    /// Entities restored.
    restored,
    /// Entities that died unsaved, and that the coordinator named.
    lost,
    /// Entities that died unsaved, and before word of their spawn reached a surviving coordinator.
    lost_unnamed,
    /// Spawns under a key that had been used before.
    reused_keys,
    /// Changes of a rule or a parent.
    rule_changes,
    /// Packets sent to clients.
    packets,
    /// Events sent to clients, repeats included.
    events,
    /// Enters that showed a retained copy again.
    returns,
    /// Updates whose baseline was a tick of another cell.
    travelled_baselines,
}
