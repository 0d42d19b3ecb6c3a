# The engine's replay format, version 2. Ordinals and types fix the layout, so keep them as they are.
@0xa0d896b9b1aa39dd;

enum Team { a @0; b @1; }
enum Direction { north @0; east @1; south @2; west @3; }
enum Cause { hitWall @0; hitSelf @1; hitOtherBody @2; headToHead @3; noValidAction @4; }
enum EndReason { teamEliminated @0; roundLimit @1; }
enum Echo { unknown @0; empty @1; kelp @2; ally @3; allyHead @4; enemy @5; enemyHead @6; }

struct Replay {
  map @0 :Text;
  botA @1 :Text;
  botB @2 :Text;
  events @3 :List(Event);
  result @4 :Result;
  formatVersion @5 :UInt32;
  seed :union { none @6 :Void; value @7 :UInt64; }
}

struct Result {
  terminated @0 :Bool;
  endReason @1 :EndReason;
  union { noWinner @2 :Void; winner @3 :Team; }
  teamA @4 :Standing;
  teamB @5 :Standing;
}

struct Standing {
  dragonCount @0 :Int32;
  longestDragon @1 :Int32;
  totalLength @2 :Int32;
  queenLength @3 :Int32;
}

struct Event {
  union {
    roundStart @0 :RoundStart;
    turnStart @1 :TurnStart;
    pearlCountdown @2 :PearlCountdown;
    tileChange @3 :TileChange;
    dragonAction @4 :DragonAction;
    engineLog @5 :Remark;
    dragonLog @6 :Remark;
    dragonIndicator @7 :Remark;
    debugDraw @8 :AnyPointer;
    dragonUpdate @9 :DragonUpdate;
    dragonSplit @10 :DragonSplit;
    dragonDeath @11 :DragonDeath;
    sonarPing @12 :SonarPing;
  }
}

struct Point { x @0 :Int32; y @1 :Int32; }
struct RoundStart { round @0 :Int32; }
struct TurnStart { id @0 :Int32; }
struct PearlCountdown { tile @0 :Point; countdown @1 :Int32; }
struct TileChange { tile @0 :Point; hasPearl @1 :Bool; }
struct Remark { id @0 :Int32; text @1 :Text; }
struct DragonDeath { id @0 :Int32; reason @1 :Cause; }

struct Action {
  union { move @0 :List(Direction); split @1 :Int32; suicide @2 :Void; }
}

struct DragonAction {
  id @0 :Int32;
  action @1 :Action;  # Null after a timeout on the server.
  instructions @2 :AnyPointer;
  tle @3 :Bool;
}

struct DragonUpdate {
  id @0 :Int32;
  facing @1 :Direction;
  head @2 :Point;
  tail @3 :Point;
}

struct DragonSplit {
  parentId @0 :Int32;
  childId @1 :Int32;
  team @2 :Team;
  childFacing @3 :Direction;
  parentBody @4 :List(Point);
  childBody @5 :List(Point);
}

struct SonarPing {
  senderId @0 :Int32;
  direction @1 :Direction;
  value @2 :UInt32;
  origin @3 :Point;
  end @4 :Point;
  union { noHit @5 :Void; hitId @6 :Int32; }
  value64 @7 :UInt64;
  hitKind @8 :Echo;
}

# No part of a replay: the envelope in which container.py unpacks one.
struct Blob { contents @0 :Data; }
