using System;
using Worldcell.Native;

namespace Worldcell
{
    /// <summary>
    /// An object in the native library. Members that only read it may run on many threads at once.
    /// Any other must be its only user; this is not checked. One that another object lends counts
    /// as that owner, keeps it from being collected, and ends when it is disposed.
    /// </summary>
    public abstract class NativeObject : IDisposable
    {
        private readonly NativeObject? owner;

        private protected NativeObject(IntPtr handle, NativeObject? owner, Func<IntPtr, Status> free)
        {
            this.owner = owner;
            Handle = new ObjectHandle(handle, owner?.Handle, free);
        }

        internal ObjectHandle Handle { get; }

        /// <summary>Frees it now. For one that was lent, this does nothing.</summary>
        public void Dispose()
        {
            if (owner == null) Handle.Dispose();
            GC.SuppressFinalize(this);
        }

        /// <summary>Copies bytes that this object has lent, so that no result can dangle.</summary>
        internal unsafe ReadOnlyMemory<byte> CopyLent(byte* bytes, UIntPtr length, ref byte[]? buffer)
        {
            Interop.Reserve(ref buffer, (int)length);
            new ReadOnlySpan<byte>(bytes, (int)length).CopyTo(buffer);
            GC.KeepAlive(this);
            return new ReadOnlyMemory<byte>(buffer, 0, (int)length);
        }
    }
}
