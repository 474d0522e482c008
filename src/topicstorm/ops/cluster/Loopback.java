import java.lang.instrument.Instrumentation;
import java.lang.reflect.Field;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.Map;
import java.util.Set;

/**
 * Makes "any address" mean the loopback address in this JVM.
 *
 * Nimbus, the Supervisor and the workers listen on new InetSocketAddress(port), with no setting to change
 * that, and whoever reaches Nimbus can run code. If this agent fails, the JVM does not start.
 */
public final class Loopback {
    public static void premain(String arguments, Instrumentation jvm) throws ReflectiveOperationException {
        jvm.redefineModule(InetAddress.class.getModule(), Set.of(), Map.of(),
                Map.of("java.net", Set.of(Loopback.class.getModule())), Set.of(), Map.of());
        Object addresses = field(InetAddress.class, "impl").get(null);
        field(addresses.getClass(), "anyLocalAddress").set(addresses, InetAddress.getLoopbackAddress());
        if (!new InetSocketAddress(0).getAddress().isLoopbackAddress()) {
            throw new IllegalStateException("This JVM cannot be kept to the loopback address. Use Java 17.");
        }
    }

    private static Field field(Class<?> owner, String name) throws NoSuchFieldException {
        Field field = owner.getDeclaredField(name);
        field.setAccessible(true);
        return field;
    }
}
