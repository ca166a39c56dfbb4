using System.Diagnostics.CodeAnalysis;

namespace Worldcell
{
    [SuppressMessage("Naming", "CA1720", Justification = "These are the forms' names in every language.")]
    public partial struct Field
    {
        /// <summary>The entity's position on the ground plane, which clients extrapolate for so many ticks.</summary>
        public static Field Position(float precision, uint extrapolationTicks = 0) =>
            new Field { Form = FieldForm.Position, Precision = precision, ExtrapolationTicks = extrapolationTicks };

        /// <summary>As <see cref="Position"/>, with the height.</summary>
        public static Field SpatialPosition(float precision, uint extrapolationTicks = 0) =>
            new Field { Form = FieldForm.SpatialPosition, Precision = precision, ExtrapolationTicks = extrapolationTicks };

        /// <summary>An angle in radians, in 1 to 24 bits.</summary>
        public static Field Angle(uint bits) => new Field { Form = FieldForm.Angle, Bits = bits };

        /// <summary>A flag.</summary>
        public static Field Bool() => new Field { Form = FieldForm.Bool };

        /// <summary>An integer in a range.</summary>
        public static Field Integer(long min, long max) => new Field { Form = FieldForm.Integer, MinInteger = min, MaxInteger = max };

        /// <summary>A number in a range, in steps of a precision.</summary>
        public static Field Float(float min, float max, float precision) =>
            new Field { Form = FieldForm.Float, Min = min, Max = max, Precision = precision };

        /// <summary>Another entity's key.</summary>
        public static Field Reference() => new Field { Form = FieldForm.Reference };

        /// <summary>Up to so many bytes.</summary>
        public static Field Bytes(int maxLength) => new Field { Form = FieldForm.Bytes, MaxLength = maxLength };

        /// <summary>The same field, sent only to an audience.</summary>
        public readonly Field For(Audience audience) => new Field(Raw) { Audience = audience };

        /// <summary>The same field, sent only down to a detail level.</summary>
        public readonly Field DownTo(uint detail) => new Field(Raw) { Detail = detail };
    }
}
