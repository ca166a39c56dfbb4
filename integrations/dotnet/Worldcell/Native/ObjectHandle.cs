using System;
using System.Runtime.InteropServices;

namespace Worldcell.Native
{
    /// <summary>Frees an object once it is disposed or unreachable, and no call is using it.</summary>
    internal sealed class ObjectHandle : SafeHandle
    {
        private readonly Func<IntPtr, Status> free;

        public ObjectHandle(IntPtr value, ObjectHandle? owner, Func<IntPtr, Status> free)
            : base(IntPtr.Zero, ownsHandle: owner == null)
        {
            this.free = free;
            Kept = owner;
            SetHandle(value);
        }

        /// <summary>The marshaller keeps only this handle alive, so it must keep that of its owner, or of a server's world.</summary>
        public ObjectHandle? Kept { get; set; }

        public override bool IsInvalid => handle == IntPtr.Zero;

        protected override bool ReleaseHandle() => free(handle) == Status.Ok;
    }
}
