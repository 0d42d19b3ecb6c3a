package ours;

import robocode.AdvancedRobot;
import robocode.HitWallEvent;
import robocode.Rules;
import robocode.ScannedRobotEvent;
import robocode.util.Utils;

/** Circles its enemy and fires at it. The build writes `Switches` from switches.json. */
public class Sentry extends AdvancedRobot {
    private int direction = 1;

    @Override
    public void run() {
        setAdjustGunForRobotTurn(true);
        setAdjustRadarForGunTurn(true);
        while (true) {
            turnRadarRight(360);
        }
    }

    @Override
    public void onScannedRobot(ScannedRobotEvent enemy) {
        double bearing = getHeadingRadians() + enemy.getBearingRadians();
        setTurnRadarRightRadians(2 * Utils.normalRelativeAngle(bearing - getRadarHeadingRadians()));
        setTurnRight(Utils.normalRelativeAngleDegrees(enemy.getBearing() + 90));
        setAhead(100 * direction);

        double aim = bearing;
        if (Switches.LEAD_SHOTS) {
            double across = enemy.getVelocity() * Math.sin(enemy.getHeadingRadians() - bearing);
            aim += Math.asin(across / Rules.getBulletSpeed(Switches.FIRE_POWER));
        }
        setTurnGunRightRadians(Utils.normalRelativeAngle(aim - getGunHeadingRadians()));
        setFire(Switches.FIRE_POWER);
    }

    @Override
    public void onHitWall(HitWallEvent wall) {
        direction = -direction;
    }
}
