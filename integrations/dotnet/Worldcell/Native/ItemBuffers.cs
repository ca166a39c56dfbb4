using System;

namespace Worldcell.Native
{
    /// <summary>The items of a run of packets. A column that was not asked for is null.</summary>
    internal sealed unsafe class ItemBuffers
    {
        public ulong[]? Keys, Baselines;
        public EntityId[]? Entities;
        public byte[]? Details;
        public bool[]? Own, Retained;
        public EventItem[]? Events;

        public void Fetch(TickOutput output, int first, int packets, int count, ItemColumns columns)
        {
            if ((columns & ItemColumns.Keys) != 0) Interop.Reserve(ref Keys, count);
            if ((columns & ItemColumns.Entities) != 0) Interop.Reserve(ref Entities, count);
            if ((columns & ItemColumns.Details) != 0) Interop.Reserve(ref Details, count);
            if ((columns & ItemColumns.Baselines) != 0) Interop.Reserve(ref Baselines, count);
            if ((columns & ItemColumns.Own) != 0) Interop.Reserve(ref Own, count);
            if ((columns & ItemColumns.Retained) != 0) Interop.Reserve(ref Retained, count);
            fixed (bool* own = Own, retained = Retained)
            fixed (ulong* keys = Keys, baselines = Baselines)
            fixed (EntityId* entities = Entities)
            fixed (byte* details = Details)
            {
                var items = new wc_items
                {
                    size = (uint)sizeof(wc_items),
                    capacity = (UIntPtr)count,
                    keys = keys,
                    entities = (ulong*)entities,
                    details = details,
                    baselines = baselines,
                    own = (byte*)own,
                    retained = (byte*)retained,
                };
                UIntPtr fetched;
                Interop.Check(Abi.wc_tick_output_items(output.Handle, (UIntPtr)first, (UIntPtr)packets, &items, &fetched));
            }
        }
    }
}
