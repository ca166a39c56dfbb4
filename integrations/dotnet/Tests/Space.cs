using System;
using System.Collections.Generic;
using System.Linq;

namespace Worldcell.Tests
{
    /// <summary>Two cells that meet at x = 100, and their coordinator.</summary>
    internal class Space : IDisposable
    {
        private readonly ReadOnlyMemory<byte>[] checkpoints = new ReadOnlyMemory<byte>[2];
        private byte[]? message = new byte[1 << 16];
        private int ticks;

        public Space(bool hasCheckpoints = true)
        {
            var config = new HandoffConfig
            {
                Partition = new PartitionConfig { GhostDistance = 50 },
                Lease = Check.At(20),
                CheckpointEvery = Check.At(hasCheckpoints ? 5 : 0),
            };
            using var map = new Map(0, new Rect(0, 0, 200, 100), 2);
            Coordinator = new Coordinator(map, config, 1);
            Cells = map.Cells().Select(id => new Cell(new Config(), id, config)).ToArray();
        }

        public Coordinator Coordinator { get; }

        public Cell[] Cells { get; }

        public TickOutput[] Outputs { get; } = { new TickOutput(), new TickOutput() };

        public List<CellEvent> Events { get; } = new List<CellEvent>(100);

        /// <summary>How many cells, from the first, still run.</summary>
        public int Living { get; set; } = 2;

        public void Run(int count)
        {
            for (var end = ticks + count; ticks < end; ticks++)
            {
                var now = Check.At(ticks);
                Coordinator.Tick(now);
                while (Coordinator.PollEvent() is { } news)
                {
                    if (news.Kind == CoordinatorEventKind.CheckpointWanted) Coordinator.ProvideCheckpoint(news.Cell, checkpoints[news.Cell.Value].Span);
                }
                while (Coordinator.PollTransmit(ref message) is { } transmit) Carry(now, transmit);
                for (var i = 0; i < Living; i++) Tick(i, now);
            }
        }

        public void Dispose()
        {
            foreach (var part in Cells.Concat<IDisposable>(Outputs).Append(Coordinator)) part.Dispose();
        }

        protected virtual void BeforeTick(int cell) { }

        protected virtual void HandOff(int cell, EntityId entity) => Cells[cell].HandOff(entity);

        protected virtual CellEvent? PollEvent(int cell) => Cells[cell].PollEvent();

        protected virtual void AfterTick(int cell) { }

        private void Tick(int index, TimeSpan now)
        {
            var cell = Cells[index];
            BeforeTick(index);
            cell.BeginTick(now, Outputs[index]);
            while (cell.PollOffload() is { } offload) HandOff(index, offload.Entity);
            while (PollEvent(index) is { } news) Events.Add(news);
            cell.FinishTick(Outputs[index]);
            AfterTick(index);
            if (cell.CheckpointDue)
            {
                var checkpoint = cell.Checkpoint();
                checkpoints[index] = checkpoint.Bytes;
                cell.CheckpointStored(checkpoint.Number);
            }
            while (cell.PollTransmit(ref message) is { } transmit) Carry(now, transmit);
        }

        private void Carry(TimeSpan now, Transmit transmit)
        {
            if (transmit.To == CellId.Coordinator) Coordinator.HandleMessage(now, transmit.Bytes.Span);
            else if (transmit.To.Value < Living) Cells[transmit.To.Value].HandleMessage(now, transmit.Bytes.Span);
        }
    }
}
