using System;

namespace Worldcell
{
    public sealed partial class Schema
    {
        /// <summary>Adds a kind with these fields, which are numbered from 0, and gives its number.</summary>
        /// <example><code>
        /// var door = schema.AddKind("Door", ("at", Field.Position(0.01f)), ("is_open", Field.Bool()));
        /// </code></example>
        public int AddKind(string name, params (string Name, Field Field)[] fields)
        {
            using var kind = new Kind(name);
            foreach (var field in fields ?? throw new ArgumentNullException(nameof(fields))) kind.AddField(field.Name, field.Field);
            return AddKind(kind);
        }
    }
}
