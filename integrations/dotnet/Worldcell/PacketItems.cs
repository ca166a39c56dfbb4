using System;
using Worldcell.Native;

namespace Worldcell
{
    /// <summary>One packet with its items, which are to be sent in the order that they have here.</summary>
    public readonly ref struct PacketItems
    {
        private readonly ItemBuffers buffers;
        private readonly int start, eventStart;

        internal PacketItems(int index, in Packet header, ItemBuffers buffers, int start, int eventStart)
        {
            Index = index;
            Header = header;
            this.buffers = buffers;
            this.start = start;
            this.eventStart = eventStart;
        }

        /// <summary>Its place in the tick, for <see cref="World.ReportSent"/>.</summary>
        public int Index { get; }

        /// <summary>Whom it is for, its number and its size.</summary>
        public Packet Header { get; }

        /// <summary>What the client is to forget.</summary>
        public Items Leaves => new Items(buffers, start, (int)Header.Leaves);

        /// <summary>What is to be sent in full.</summary>
        public Items Enters => new Items(buffers, start + (int)Header.Leaves, (int)Header.Enters);

        /// <summary>What is to have its changes sent.</summary>
        public Items Updates => new Items(buffers, start + (int)(Header.Leaves + Header.Enters), (int)Header.Updates);

        /// <summary>Its events, the oldest first. Their payloads last until the reader moves on.</summary>
        public ReadOnlySpan<EventItem> Events => new ReadOnlySpan<EventItem>(buffers.Events, eventStart, (int)Header.Events);
    }

    /// <summary>A packet's leaves, enters or updates, as columns of equal length.</summary>
    public readonly ref struct Items
    {
        private readonly ItemBuffers buffers;
        private readonly int start;

        internal Items(ItemBuffers buffers, int start, int count)
        {
            this.buffers = buffers;
            this.start = start;
            Count = count;
        }

        /// <summary>How many there are.</summary>
        public int Count { get; }

        /// <summary>The entities' keys.</summary>
        public ReadOnlySpan<ulong> Keys => Column(buffers.Keys, nameof(Keys));

        /// <summary>Their handles, which are stale in a leave after a despawn.</summary>
        public ReadOnlySpan<EntityId> Entities => Column(buffers.Entities, nameof(Entities));

        /// <summary>The detail levels of enters and updates; 0 is the finest.</summary>
        public ReadOnlySpan<byte> Details => Column(buffers.Details, nameof(Details));

        /// <summary>For an update, a tick whose state the client holds, or <see cref="Library.NoBaseline"/>.</summary>
        public ReadOnlySpan<ulong> Baselines => Column(buffers.Baselines, nameof(Baselines));

        /// <summary>Whether each is the witness's own entity.</summary>
        public ReadOnlySpan<bool> Own => Column(buffers.Own, nameof(Own));

        /// <summary>Whether each is a leave that the client keeps its copy after, or an enter that shows that copy again.</summary>
        public ReadOnlySpan<bool> Retained => Column(buffers.Retained, nameof(Retained));

        private ReadOnlySpan<T> Column<T>(T[]? column, string name) =>
            new ReadOnlySpan<T>(column ?? throw new InvalidOperationException($"The reader was made without ItemColumns.{name}."), start, Count);
    }
}
