using System;
using Worldcell.Native;

namespace Worldcell
{
    /// <summary>The columns that a <see cref="PacketReader"/> fetches. Each costs a copy.</summary>
    [Flags]
    public enum ItemColumns
    {
        /// <summary><see cref="Items.Keys"/>.</summary>
        Keys = 1,
        /// <summary><see cref="Items.Entities"/>.</summary>
        Entities = 2,
        /// <summary><see cref="Items.Details"/>.</summary>
        Details = 4,
        /// <summary><see cref="Items.Baselines"/>.</summary>
        Baselines = 8,
        /// <summary><see cref="Items.Own"/>.</summary>
        Own = 16,
        /// <summary><see cref="Items.Retained"/>.</summary>
        Retained = 32,
        /// <summary>Every column.</summary>
        All = ~0,
    }

    /// <summary>
    /// Walks through a tick's packets, and makes no garbage once warm. It fetches a few packets'
    /// items at a time, so that they are still in the cache when they are read.
    /// </summary>
    /// <example><code>
    /// foreach (var packet in reader.Read(output))
    ///     foreach (var key in packet.Enters.Keys) SendInFull(packet.Header.WitnessKey, key);
    /// </code></example>
    public sealed unsafe class PacketReader
    {
        private const int RunPackets = 32;

        private readonly ItemColumns columns;
        private readonly ItemBuffers buffers = new ItemBuffers();
        private TickOutput? output;
        private Packet[]? headers;
        private int index, end, runEnd, start, nextStart, eventStart, nextEventStart;

        /// <summary>Makes a reader of these columns. Each thread needs its own.</summary>
        public PacketReader(ItemColumns columns = ItemColumns.Keys) => this.columns = columns;

        /// <summary>The packet that it is at. Its items last until the reader moves on.</summary>
        public PacketItems Current => new PacketItems(index, headers![index], buffers, start, eventStart);

        /// <summary>Starts on all of a tick's packets, or on one of several equal parts, for a thread.</summary>
        public PacketReader Read(TickOutput output, int part = 0, int parts = 1)
        {
            if (part < 0 || part >= parts) throw new ArgumentOutOfRangeException(nameof(part), part, $"There are {parts} parts.");
            this.output = output ?? throw new ArgumentNullException(nameof(output));
            long count = output.Packets(ref headers).Length;
            runEnd = (int)(count * part / parts);
            end = (int)(count * (part + 1) / parts);
            index = runEnd - 1;
            return this;
        }

        /// <summary>Lets <c>foreach</c> walk it.</summary>
        public PacketReader GetEnumerator() => this;

        /// <summary>Moves to the next packet, if there is one.</summary>
        public bool MoveNext()
        {
            if (index + 1 >= end) return false;
            if (index + 1 == runEnd) FetchRun();
            start = nextStart;
            nextStart += headers![++index].ItemCount;
            eventStart = nextEventStart;
            nextEventStart += (int)headers[index].Events;
            return true;
        }

        private void FetchRun()
        {
            var packets = Math.Min(RunPackets, end - runEnd);
            var (count, hasEvents) = (0, false);
            foreach (ref readonly var header in headers.AsSpan(runEnd, packets))
            {
                count += header.ItemCount;
                hasEvents |= header.Events > 0;
            }
            buffers.Fetch(output!, runEnd, packets, count, columns);
            if (hasEvents) output!.Events(runEnd, packets, ref buffers.Events);
            runEnd += packets;
            nextStart = nextEventStart = 0;
        }
    }

    public readonly partial struct Packet
    {
        internal int ItemCount => (int)(Leaves + Enters + Updates);
    }
}
