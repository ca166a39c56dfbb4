namespace Worldcell
{
    public readonly partial struct EntityId
    {
        /// <summary>A small number, unique among live entities, for indexing the host's own arrays.</summary>
        public int Index => (int)(uint)Value;
    }

    public readonly partial struct WitnessId
    {
        /// <summary>A small number, unique among live witnesses, for indexing the host's own arrays.</summary>
        public int Index => (int)(uint)Value;
    }
}
