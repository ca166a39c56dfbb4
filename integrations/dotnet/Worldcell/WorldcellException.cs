using System;

namespace Worldcell
{
    /// <summary>The library refused a call, which changed nothing. The message names the cause.</summary>
    public sealed class WorldcellException : Exception
    {
        internal WorldcellException(Status status, string message) : base(message) => Status = status;

        /// <summary>The kind of error.</summary>
        public Status Status { get; }
    }
}
