using System;
using System.Buffers;
using System.Collections.Generic;
using System.Runtime.InteropServices;

namespace Worldcell.Native
{
    /// <summary>Keeps what settings point to in place for one call. Each thread reuses its own.</summary>
    internal sealed unsafe class Pins : IDisposable
    {
        [ThreadStatic]
        private static Pins? current;

        private readonly List<ObjectHandle> objects = new List<ObjectHandle>();
        private readonly List<IntPtr> copies = new List<IntPtr>();
        private readonly List<MemoryHandle> arrays = new List<MemoryHandle>();

        public static Pins Take() => current ??= new Pins();

        public IntPtr Hold(NativeObject? value)
        {
            if (value == null) return IntPtr.Zero;
            var isHeld = false;
            value.Handle.DangerousAddRef(ref isHeld);
            objects.Add(value.Handle);
            return value.Handle.DangerousGetHandle();
        }

        public T* Copy<T>(T? settings) where T : unmanaged
        {
            if (settings == null) return null;
            var copy = (T*)Marshal.AllocHGlobal(sizeof(T));
            copies.Add((IntPtr)copy);
            *copy = settings.Value;
            return copy;
        }

        /// <summary>Pins one of the arrays that share a count. An empty one is null.</summary>
        public void* Pin<T>(ReadOnlyMemory<T> array, ref UIntPtr count, string name)
        {
            if (array.IsEmpty) return null;
            if (count == UIntPtr.Zero) count = (UIntPtr)array.Length;
            Interop.CheckLength((int)count, array.Length, name);
            var pinned = array.Pin();
            arrays.Add(pinned);
            return pinned.Pointer;
        }

        public void Dispose()
        {
            foreach (var handle in objects) handle.DangerousRelease();
            foreach (var copy in copies) Marshal.FreeHGlobal(copy);
            foreach (var array in arrays) array.Dispose();
            objects.Clear();
            copies.Clear();
            arrays.Clear();
        }
    }
}
