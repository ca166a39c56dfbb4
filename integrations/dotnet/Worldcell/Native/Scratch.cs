using System;

namespace Worldcell.Native
{
    /// <summary>Each thread's room for a list of records whose lent bytes are yet to be copied.</summary>
    internal static class Scratch<T>
    {
        [ThreadStatic]
        private static T[]? items;

        public static ref T[] Items
        {
            get
            {
                items ??= Array.Empty<T>();
                return ref items!;
            }
        }
    }
}
